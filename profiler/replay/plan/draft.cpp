#include "profiler/replay/plan/draft.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "profiler/import/input_files.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::replay {
namespace {

constexpr std::int64_t kMostPlannedRanks = 1 << 16;
constexpr std::size_t kItemsSpelledOut = 16;

}  // namespace

Draft::Draft(std::string source, std::int64_t ranks) : source_(std::move(source)) {
  if (ranks < 1 || ranks > kMostPlannedRanks) {
    refuse(
        fmt::format("the job has {} ranks, and a plan takes 1 to {}.", ranks, kMostPlannedRanks));
  }
  plan_.ranks.resize(ranks);
}

std::vector<Call>& Draft::record_rank(int rank) {
  if (rank < 0 || rank >= size()) {
    refuse(fmt::format("holds rank {} of a job of {} ranks. Give the files of one job.", rank,
                       size()));
  }
  const auto place = std::lower_bound(recorded_ranks_.begin(), recorded_ranks_.end(), rank);
  if (place != recorded_ranks_.end() && *place == rank) {
    refuse(fmt::format("holds rank {} twice. Give one file for each rank.", rank));
  }
  recorded_ranks_.insert(place, rank);
  return plan_.ranks[rank];
}

std::uint32_t Draft::add_group(std::string_view name, const std::vector<std::int64_t>& ranks) {
  std::vector<std::int64_t> members = ranks;
  if (members.empty()) {
    members.resize(size());
    std::iota(members.begin(), members.end(), 0);
  }
  const auto [entry, is_new] =
      groups_.try_emplace({std::string(name), members}, plan_.groups.size());
  if (!is_new) return entry->second;
  const std::set<std::int64_t> distinct(members.begin(), members.end());
  if (distinct.size() != members.size() || *distinct.begin() < 0 || *distinct.rbegin() >= size()) {
    refuse(fmt::format("group {} lists ranks {} in a job of {} ranks. Give the files of one job.",
                       model::printable(name), list_words(members), size()));
  }
  plan_.groups.push_back({std::string(name), std::vector<int>(members.begin(), members.end())});
  return entry->second;
}

std::uint32_t Draft::add_signature(const Signature& signature) {
  const auto [entry, is_new] = signatures_.try_emplace(signature, plan_.signatures.size());
  if (is_new) plan_.signatures.push_back(signature);
  return entry->second;
}

void Draft::assume(std::string_view code, std::string_view message, std::int64_t count) {
  for (model::Warning& known : plan_.assumptions) {
    if (known.code != code) continue;
    known.count += count;
    return;
  }
  if (count > 0) plan_.assumptions.push_back({std::string(code), count, std::string(message)});
}

void Draft::refuse(std::string_view problem) const {
  throw Error(ErrorCode::kBadInput, readers::about_file(source_, problem));
}

Plan Draft::finish() && {
  std::vector<Signature> signatures;
  std::map<std::uint32_t, std::uint32_t> new_signatures;
  for (std::vector<Call>& calls : plan_.ranks) {
    calls.shrink_to_fit();
    for (Call& call : calls) {
      const auto [entry, is_new] = new_signatures.try_emplace(call.signature, signatures.size());
      if (is_new) signatures.push_back(std::move(plan_.signatures[call.signature]));
      call.signature = entry->second;
    }
  }
  std::vector<Group> groups;
  std::map<std::uint32_t, std::uint32_t> new_groups;
  for (Signature& signature : signatures) {
    const auto [entry, is_new] = new_groups.try_emplace(signature.group, groups.size());
    if (is_new) groups.push_back(std::move(plan_.groups[signature.group]));
    signature.group = entry->second;
  }
  plan_.signatures = std::move(signatures);
  plan_.groups = std::move(groups);
  return std::move(plan_);
}

int position_in(const Group& group, int rank) {
  const auto found = std::find(group.ranks.begin(), group.ranks.end(), rank);
  return found == group.ranks.end() ? -1 : static_cast<int>(found - group.ranks.begin());
}

std::int64_t total_of(const std::vector<std::int64_t>& parts) {
  constexpr std::int64_t kCeiling = std::int64_t{1} << 60;
  std::int64_t total = 0;
  for (const std::int64_t part : parts) total = std::min(total + part, kCeiling);
  return total;
}

std::string call_words(const Plan& plan, const Signature& signature) {
  const Group& group = plan.groups[signature.group];
  std::string words = signature.recorded_op.empty() ? op_name(signature.op) : signature.recorded_op;
  if (signature.op != Op::kBarrier) {
    const std::int64_t elements =
        signature.op == Op::kRecv ? signature.out_elems : signature.in_elems;
    words += fmt::format(" of {} {}",
                         signature.op == Op::kAllReduceCoalesced ? list_words(signature.in_parts)
                                                                 : model::format_count(elements),
                         signature.recorded_dtype.empty()
                             ? name_of(signature.dtype)
                             : "bytes of " + model::printable(signature.recorded_dtype));
  }
  if (signature.reduce_op != ReduceOp::kSum)
    words += fmt::format(" ({})", name_of(signature.reduce_op));
  if (signature.peer >= 0) {
    const bool goes_out = signature.op == Op::kSend || signature.op == Op::kReduce;
    words += fmt::format(" {} rank {}", goes_out ? "to" : "from", group.ranks[signature.peer]);
  }
  return fmt::format("{} in group {}", words, model::printable(group.name));
}

std::string rank_words(const std::vector<int>& ranks) {
  std::vector<std::string> runs;
  for (std::size_t first = 0; first < ranks.size();) {
    if (runs.size() == kItemsSpelledOut) {
      runs.emplace_back("...");
      break;
    }
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs.push_back(last == first ? std::to_string(ranks[first])
                                 : fmt::format("{}-{}", ranks[first], ranks[last]));
    first = last + 1;
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

std::string list_words(const std::vector<std::int64_t>& numbers) {
  const std::size_t shown = std::min(numbers.size(), kItemsSpelledOut);
  return fmt::format("[{}{}]", fmt::join(numbers.data(), numbers.data() + shown, ", "),
                     shown < numbers.size() ? ", ..." : "");
}

std::int64_t job_size(std::optional<std::int64_t> stated, std::int64_t seen,
                      const PlanOptions& options) {
  if (!options.ranks) return stated.value_or(seen);
  if (stated ? *stated != *options.ranks : *options.ranks < seen) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("--ranks is {}, but the trace is of a job of {}{} ranks. Leave it out.",
                            *options.ranks, stated ? "" : "at least ", stated.value_or(seen)));
  }
  return *options.ranks;
}

}  // namespace weft::replay
