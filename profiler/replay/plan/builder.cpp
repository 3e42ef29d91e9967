#include "profiler/replay/plan/builder.h"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "profiler/import/input_files.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::replay {
namespace {

constexpr std::int64_t kMostPlannedRanks = 1 << 16;  // A damaged size must not take all memory.

/// Keeps of `items` those that are asked for, in that order.
template <typename Item>
auto renumberer(std::vector<Item>& items) {
  std::vector<std::uint32_t> places(items.size(), calls::kNoIndex);
  return [&items, places, old = std::exchange(items, {})](std::uint32_t index) mutable {
    if (places[index] != calls::kNoIndex) return places[index];
    items.push_back(std::move(old[index]));
    return places[index] = items.size() - 1;
  };
}

}  // namespace

PlanBuilder::PlanBuilder(std::string source, std::int64_t stated, std::int64_t seen,
                         const PlanOptions& options)
    : source_(std::move(source)) {
  std::int64_t count = stated > 0 ? stated : seen;
  if (options.ranks && (stated > 0 ? *options.ranks != count : *options.ranks < count)) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("--ranks is {}, but the trace is of a job of {}{} ranks. Leave it out.",
                            *options.ranks, stated > 0 ? "" : "at least ", count));
  }
  if (options.ranks) count = *options.ranks;
  if (count < 1 || count > kMostPlannedRanks) {
    refuse(
        fmt::format("the job has {} ranks, and a plan takes 1 to {}.", count, kMostPlannedRanks));
  }
  ranks.resize(count);
}

std::vector<PlannedCall>& PlanBuilder::record_rank(int rank) {
  if (rank < 0 || rank >= size()) {
    refuse(fmt::format("holds rank {} of a job of {} ranks. Give the files of one job.", rank,
                       size()));
  }
  if (!recorded_ranks.insert(rank).second)
    refuse(fmt::format("holds rank {} twice. Give one file for each rank.", rank));
  return ranks[rank];
}

std::uint32_t PlanBuilder::add_group(std::string_view group_name,
                                     std::vector<std::int64_t> members) {
  if (members.empty()) {
    members.resize(size());
    std::iota(members.begin(), members.end(), 0);
  }
  const auto [entry, is_new] =
      known_groups_.try_emplace({std::string(group_name), members}, groups.size());
  if (!is_new) return entry->second;
  const std::set<std::int64_t> distinct(members.begin(), members.end());
  if (distinct.size() != members.size() || *distinct.begin() < 0 || *distinct.rbegin() >= size()) {
    refuse(fmt::format("group {} lists ranks {} in a job of {} ranks. Give the files of one job.",
                       model::printable(group_name), list_words(members), size()));
  }
  groups.push_back({std::string(group_name), std::vector<int>(members.begin(), members.end())});
  return entry->second;
}

std::uint32_t PlanBuilder::add_signature(const Signature& signature) {
  const auto [entry, is_new] = known_signatures_.try_emplace(signature, signatures.size());
  if (is_new) signatures.push_back(signature);
  return entry->second;
}

void PlanBuilder::refuse(std::string_view problem) const {
  throw Error(ErrorCode::kBadInput, readers::about_file(source_, problem));
}

Plan PlanBuilder::finish() && {
  auto keep_signature = renumberer(signatures);
  for (std::vector<PlannedCall>& calls : ranks) {
    for (PlannedCall& call : calls) call.signature = keep_signature(call.signature);
  }
  auto keep_group = renumberer(groups);
  for (Signature& signature : signatures) signature.group = keep_group(signature.group);
  return std::move(static_cast<Plan&>(*this));
}

}  // namespace weft::replay
