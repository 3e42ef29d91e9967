#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "profiler/analysis/collectives/infer_groups.h"
#include "profiler/import/input_files.h"
#include "profiler/replay/plan/lowering.h"
#include "profiler/replay/plan/stages.h"
#include "profiler/replay/plan/trace_calls.h"
#include "profiler/replay/plan/trace_files.h"
#include "storage/model/text.h"

namespace weft::replay {
namespace {

using analysis::kNoIndex;

/// Whether the call's sizes and peer are possible in a group of this size.
bool fits_group_of(const RecordedCall& call, std::int64_t members) {
  if (call.op.starts_with("all_gather")) return call.out_elems == call.in_elems * members;
  if (call.op.starts_with("reduce_scatter")) return call.in_elems == call.out_elems * members;
  if (call.op.starts_with("all_to_all")) {
    return call.in_parts.empty() ? call.in_elems % members == 0
                                 : std::ssize(call.in_parts) == members;
  }
  return call.peer < members;
}

/// Gives each call of the files its group, and lowers it.
class TraceDrafter {
 public:
  TraceDrafter(Draft& draft, const std::vector<TraceFile>& files) : draft_(draft) {
    for (const TraceFile& file : files) {
      Part part{.file = &file, .calls = find_trace_calls(file.trace)};
      for (const auto& arguments : file.trace.arguments)
        part.recorded.push_back(recorded_call(arguments));
      for (const readers::ListedGroup& listed : file.trace.groups) {
        const std::uint32_t group = draft.add_group(listed.name, listed.ranks);
        part.groups.emplace(listed.name, group);
        if (listed.backend.find("nccl") == std::string::npos ||
            listed.backend.find("gloo") != std::string::npos) {
          add_candidate(group);
        }
      }
      parts_.push_back(std::move(part));
    }
  }

  void add_calls() {
    const std::vector<std::vector<std::uint32_t>> inferred = infer();
    for (std::size_t index = 0; index < parts_.size(); ++index)
      add_calls_of(parts_[index], inferred[index]);
  }

 private:
  struct Part {
    const TraceFile* file = nullptr;
    std::vector<Call> calls;
    std::vector<RecordedCall> recorded;  // Beside the trace's arguments.
    std::map<std::string, std::uint32_t> groups;
    int addresses = 0;

    const readers::CommArguments& arguments(const Call& call) const {
      return file->trace.arguments[call.signature];
    }
  };

  void assume_whole_groups() {
    draft_.assume(
        "whole_groups",
        "the trace does not list the members of its groups, which are taken to hold all ranks");
  }

  void add_candidate(std::uint32_t group) {
    if (std::find(candidates_.begin(), candidates_.end(), group) == candidates_.end())
      candidates_.push_back(group);
  }

  /// For each part, the place in candidates_ of each call that names no group. With one candidate
  /// there is nothing to infer.
  std::vector<std::vector<std::uint32_t>> infer() {
    has_listed_groups_ = !candidates_.empty();
    if (candidates_.empty()) add_candidate(draft_.add_group("all", {}));
    if (candidates_.size() == 1) return std::vector<std::vector<std::uint32_t>>(parts_.size());
    std::vector<analysis::ProcessGroup> groups;
    for (const std::uint32_t group : candidates_)
      groups.push_back({.ranks = draft_.plan().groups[group].ranks});
    std::vector<analysis::PlainRank> ranks;
    for (const Part& part : parts_) {
      ranks.push_back({.rank = part.file->rank});
      for (const Call& call : part.calls) {
        if (!part.arguments(call).is_operator) continue;
        const RecordedCall& recorded = part.recorded[call.signature];
        ranks.back().calls.push_back(
            {.op = model::op_named(recorded.op),
             .dtype = recorded.dtype,
             .elems = recorded.op == "recv" ? recorded.out_elems : recorded.in_elems,
             .peer =
                 recorded.peer ? std::optional(static_cast<int>(*recorded.peer)) : std::nullopt});
      }
    }
    return analysis::infer_groups(groups, ranks);
  }

  std::uint32_t likeliest_group(const RecordedCall& call, int rank) const {
    const auto merit = [&](std::uint32_t index) {
      const Group& group = draft_.plan().groups[index];
      return std::tuple(position_in(group, rank) >= 0, fits_group_of(call, std::ssize(group.ranks)),
                        group.ranks.size());
    };
    return *std::max_element(candidates_.begin(), candidates_.end(),
                             [&](auto a, auto b) { return merit(a) < merit(b); });
  }

  std::uint32_t inferred_group(const RecordedCall& call, int rank, std::uint32_t answer) {
    if (!has_listed_groups_) assume_whole_groups();
    if (candidates_.size() == 1) return candidates_[0];
    const std::uint32_t group =
        answer == kNoIndex ? likeliest_group(call, rank) : candidates_[answer];
    draft_.plan().groups[group].is_inferred = true;
    if (answer == kNoIndex) {
      draft_.assume("guessed_groups",
                    "gloo records no process group, and no other rank's file shows which one "
                    "some calls used: they run in the largest that fits");
    } else {
      draft_.assume("inferred_groups",
                    "gloo records no process group: each call's was inferred from the job's "
                    "groups and the other ranks' calls");
    }
    return group;
  }

  /// For a group that the trace's list lacks, because it is old or the group was made later.
  std::uint32_t unlisted_group(Part& part, const readers::CommArguments& arguments) {
    // Addresses differ between processes, so they are numbered in the order of their first use.
    const std::string name =
        arguments.is_group_named ? arguments.group : std::to_string(part.addresses++);
    const std::int64_t size = arguments.group_size.value_or(draft_.size());
    if (size >= draft_.size() || size < 1) {
      if (!arguments.group_size) assume_whole_groups();
      return draft_.add_group(name, {});
    }
    std::vector<std::int64_t> members;
    if (arguments.group_start >= 0 && arguments.group_start < draft_.size() &&
        arguments.group_stride >= (size > 1 ? 1 : -1) && arguments.group_stride < draft_.size()) {
      for (std::int64_t index = 0; index < size; ++index)
        members.push_back(*arguments.group_start + index * *arguments.group_stride);
    } else {
      members = users_of(arguments.group);
    }
    if (std::ssize(members) != size) {
      draft_.refuse(
          fmt::format("no file lists the {} members of group {}. Give every rank's file, and start "
                      "recording after the groups are made.",
                      size, model::printable(name)));
    }
    return draft_.add_group(name, members);
  }

  std::vector<std::int64_t> users_of(const std::string& group) const {
    std::set<std::int64_t> ranks;
    for (const Part& part : parts_) {
      for (const readers::CommArguments& arguments : part.file->trace.arguments) {
        if (arguments.group == group) ranks.insert(part.file->rank);
      }
    }
    return {ranks.begin(), ranks.end()};
  }

  std::uint32_t stated_group(Part& part, const readers::CommArguments& arguments) {
    const auto found = part.groups.find(arguments.group);
    if (found != part.groups.end()) return found->second;
    return part.groups.emplace(arguments.group, unlisted_group(part, arguments)).first->second;
  }

  void add_calls_of(Part& part, const std::vector<std::uint32_t>& inferred) {
    const int rank = part.file->rank;
    std::vector<Call>& calls = draft_.record_rank(rank);
    calls.reserve(part.calls.size());
    std::size_t operators = 0;
    for (Call call : part.calls) {
      RecordedCall& recorded = part.recorded[call.signature];
      recorded.group =
          part.arguments(call).is_operator
              ? inferred_group(recorded, rank, inferred.empty() ? kNoIndex : inferred[operators++])
              : stated_group(part, part.arguments(call));
      call.signature = lower(draft_, rank, recorded);
      calls.push_back(call);
    }
    part.calls = std::vector<Call>();
  }

  Draft& draft_;
  std::vector<Part> parts_;
  std::vector<std::uint32_t> candidates_;  // The groups that gloo may have used.
  bool has_listed_groups_ = false;
};

}  // namespace

Draft draft_from_execution_traces(const std::string& source,
                                  std::span<const std::filesystem::path> files,
                                  const PlanOptions& options) {
  std::vector<TraceFile> traces = read_trace_files(files);
  Draft draft = place_trace_files(source, traces, options);
  draft.plan().name = readers::run_name_of(source);
  for (const TraceFile& file : traces) {
    for (const model::Warning& warning : file.trace.warnings) {
      draft.assume(warning.code, readers::about_file(file.path, warning.message));
    }
  }
  TraceDrafter(draft, traces).add_calls();
  return draft;
}

}  // namespace weft::replay
