#include <fmt/format.h>

#include <utility>

#include "profiler/calls/infer_groups.h"
#include "profiler/import/input_files.h"
#include "profiler/replay/plan/traces.h"
#include "profiler/system/threads.h"
#include "storage/model/text.h"

namespace weft::replay {
namespace {

/// Whether the call's sizes and peer are possible in a group of this size.
bool fits_group_of(const RecordedCall& call, std::int64_t members) {
  if (traits(call.op).gathers) return call.out_elems == call.in_elems * members;
  if (traits(call.op).scatters) return call.in_elems == call.out_elems * members;
  if (op_family(call.op) != Op::kAllToAll) return call.peer < members;
  return call.in_splits.empty() ? call.in_elems % members == 0
                                : std::ssize(call.in_splits) == members;
}

/// Gives each call of the files its group, and adds it to the plan.
class TraceReader {
 public:
  TraceReader(PlanBuilder& plan, std::vector<TraceFile>& files) : plan_(plan), files_(files) {
    for (const TraceFile& file : files) {
      for (const readers::ListedGroup& listed : file.trace.groups) {
        const std::uint32_t group = plan.add_group(listed.name, listed.ranks);
        named_groups_.try_emplace({file.rank, listed.name}, group);
        const bool may_be_gloo = listed.backend.find("nccl") == std::string::npos ||
                                 listed.backend.find("gloo") != std::string::npos;
        if (may_be_gloo && std::ranges::count(candidates_, group) == 0)
          candidates_.push_back(group);
      }
    }
    has_listed_groups_ = !candidates_.empty();
    if (!has_listed_groups_) candidates_.push_back(plan.add_group("all"));
  }

  void add_calls() {
    const std::vector<calls::UngroupedRank> inferred = infer();
    for (std::size_t index = 0; index < files_.size(); ++index) {
      TraceFile& file = files_[index];
      plan_.record_rank(file.rank).reserve(file.calls.size());
      std::size_t operators = 0;
      for (const PlannedCall& call : std::exchange(file.calls, {})) {
        const readers::CommArguments& arguments = file.trace.arguments[call.signature];
        RecordedCall& recorded = file.recorded[call.signature];
        if (!arguments.is_operator) {
          const auto [named, is_new] = named_groups_.try_emplace({file.rank, arguments.group});
          if (is_new) named->second = unlisted_group(file.rank, arguments);
          recorded.group = named->second;
        } else if (inferred.empty()) {
          if (!has_listed_groups_) assume_whole_groups();
          recorded.group = candidates_[0];
        } else {
          recorded.group =
              inferred_group(recorded, file.rank, inferred[index].calls[operators++].group);
          plan_.groups[recorded.group].is_inferred = true;
        }
        add_call(plan_, file.rank, recorded, call);
      }
    }
  }

 private:
  void assume_whole_groups() {
    plan_.assume(
        "whole_groups",
        "the trace does not list the members of its groups, which are taken to hold all ranks");
  }

  /// For each file, its calls that name no group. Empty with one candidate, which they must be in.
  std::vector<calls::UngroupedRank> infer() const {
    if (candidates_.size() == 1) return {};
    std::vector<std::vector<int>> groups;
    for (const std::uint32_t group : candidates_) groups.push_back(plan_.groups[group].ranks);
    std::vector<calls::UngroupedRank> ranks;
    for (const TraceFile& file : files_) {
      ranks.push_back({file.rank});
      for (const PlannedCall& call : file.calls) {
        if (!file.trace.arguments[call.signature].is_operator) continue;
        const RecordedCall& one = file.recorded[call.signature];
        ranks.back().calls.push_back(
            {one.op, one.dtype, one.op == Op::kRecv ? one.out_elems : one.in_elems, one.peer});
      }
    }
    calls::infer_groups(groups, ranks);
    return ranks;
  }

  std::uint32_t inferred_group(const RecordedCall& call, int rank, std::uint32_t answer) {
    if (answer != calls::kNoIndex) {
      plan_.assume("inferred_groups",
                   "gloo records no process group: each call's was inferred from the job's "
                   "groups and the other ranks' calls");
      return candidates_[answer];
    }
    plan_.assume("guessed_groups",
                 "gloo records no process group, and no other rank's file shows which one "
                 "some calls used: they run in the largest that fits");
    return std::ranges::max(candidates_, {}, [&](std::uint32_t group) {
      const std::vector<int>& members = plan_.groups[group].ranks;
      return std::tuple(calls::position_in(members, rank).has_value(),
                        fits_group_of(call, std::ssize(members)), members.size());
    });
  }

  /// For a group that the trace's list lacks, because it is old or the group was made later.
  std::uint32_t unlisted_group(int rank, const readers::CommArguments& arguments) {
    // Addresses differ between processes, so they are numbered in the order of their first use.
    const std::string name =
        arguments.is_group_named ? arguments.group : std::to_string(addresses_[rank]++);
    const std::int64_t size = arguments.group_size.value_or(plan_.size());
    if (!arguments.group_size) assume_whole_groups();
    if (size >= plan_.size() || size < 1) return plan_.add_group(name);
    std::vector<std::int64_t> members;
    if (arguments.group_start >= 0 && arguments.group_start < plan_.size() &&
        arguments.group_stride >= (size > 1 ? 1 : -1) && arguments.group_stride < plan_.size()) {
      for (std::int64_t index = 0; index < size; ++index)
        members.push_back(*arguments.group_start + index * *arguments.group_stride);
    } else {
      for (const TraceFile& file : files_) {
        if (std::ranges::count(file.trace.arguments, arguments.group,
                               &readers::CommArguments::group) > 0)
          members.push_back(file.rank);
      }
      std::ranges::sort(members);
    }
    if (std::ssize(members) != size) {
      plan_.refuse(
          fmt::format("no file lists the {} members of group {}. Give every rank's file, and start "
                      "recording after the groups are made.",
                      size, model::printable(name)));
    }
    return plan_.add_group(name, members);
  }

  PlanBuilder& plan_;
  std::vector<TraceFile>& files_;
  std::map<std::pair<int, std::string_view>, std::uint32_t> named_groups_;  // By rank and name.
  std::map<int, int> addresses_;           // By rank: how many it has used.
  std::vector<std::uint32_t> candidates_;  // The groups that gloo may have used.
  bool has_listed_groups_ = false;
};

}  // namespace

PlanBuilder plan_from_traces(const std::string& source,
                             std::span<const std::filesystem::path> paths,
                             const PlanOptions& options) {
  std::vector<TraceFile> files(paths.size());
  system::for_each_index(paths.size(),
                         [&](std::size_t at) { read_trace_file(paths[at], files[at]); });
  PlanBuilder plan = place_trace_files(source, files, options);
  plan.name = readers::run_name_of(source);
  for (const TraceFile& file : files) {
    for (const model::Warning& warning : file.trace.warnings)
      add_warning(plan.assumptions,
                  {warning.code, 1, readers::about_file(file.path, warning.message)});
  }
  TraceReader(plan, files).add_calls();
  return plan;
}

}  // namespace weft::replay
