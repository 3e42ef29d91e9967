#include <fmt/format.h>

#include "profiler/analysis/args.h"
#include "profiler/import/input_files.h"
#include "profiler/replay/plan/traces.h"

namespace weft::replay {
namespace {

using MaybeCount = std::optional<std::int64_t>;

constexpr std::int64_t kNoRealRank = 1 << 20;  // Below it, products of ranks cannot overflow.

/// 0 if no file lists a group of the whole job.
std::int64_t stated_job_size(const std::vector<TraceFile>& files) {
  std::int64_t size = 0;
  for (const TraceFile& file : files) {
    for (const readers::ListedGroup& group : file.trace.groups) {
      const auto members = group.ranks.empty() ? group.size : std::ssize(group.ranks);
      if (group.ranks.empty() || group.name == "0") size = std::max(size, members);
    }
  }
  return size;
}

MaybeCount rank_by_name(const TraceFile& file) {
  return readers::rank_in_file_name(file.path.filename().string());
}

/// The 3 of "dlrm_3.json".
MaybeCount rank_by_suffix(const TraceFile& file) {
  std::string name = readers::run_name_of(file.path);
  if (name.ends_with(".et") || name.ends_with("_et")) name.resize(name.size() - 3);
  return analysis::parse_count(name.substr(name.find_last_not_of("0123456789") + 1));
}

/// A collective without a root records the rank's place in its group, which in the largest group
/// is the largest.
MaybeCount rank_by_calls(const TraceFile& file) {
  MaybeCount rank;
  for (const readers::CommArguments& call : file.trace.arguments) {
    const Op op = model::op_in_name(call.name);
    if (call.is_operator || op == Op::kUnknown || traits(op).has_peer || !call.rank) continue;
    if (*call.rank < 0 || *call.rank > kNoRealRank) continue;
    const bool is_placed = call.group_start >= 0 && call.group_stride > 0 &&
                           call.group_start < kNoRealRank && call.group_stride < kNoRealRank;
    rank =
        std::max(rank, is_placed ? *call.group_start + *call.rank * *call.group_stride : call.rank);
  }
  return rank;
}

std::int64_t seen_job_size(const std::vector<TraceFile>& files) {
  std::int64_t size = std::ssize(files);
  for (const TraceFile& file : files) {
    size = std::max(size, std::max(rank_by_name(file), rank_by_calls(file)).value_or(0) + 1);
    for (const readers::CommArguments& call : file.trace.arguments) {
      size = std::max({size, std::ssize(call.in_splits), call.group_size.value_or(0)});
      const Op op = model::op_in_name(call.name);
      if (op == Op::kAllToAll) size = std::max(size, std::ssize(call.in_tensors));
      if (traits(op).has_peer && call.rank < kNoRealRank)
        size = std::max(size, call.rank.value_or(0) + 1);
    }
  }
  return size;
}

/// Takes a clue only if it gives each file a rank of its own.
bool place_by(MaybeCount (*clue)(const TraceFile&), std::vector<TraceFile>& files, int size) {
  std::set<std::int64_t> taken;
  for (TraceFile& file : files) {
    const MaybeCount rank = clue(file);
    if (!rank || *rank >= size || !taken.insert(*rank).second) return false;
    file.rank = static_cast<int>(*rank);
  }
  return true;
}

}  // namespace

PlanBuilder place_trace_files(const std::string& source, std::vector<TraceFile>& files,
                              const PlanOptions& options) {
  const std::int64_t stated = stated_job_size(files);
  PlanBuilder plan(source, stated, seen_job_size(files), options);
  if (stated == 0 && !options.ranks && files.size() == 1) {
    plan.assume("job_size", fmt::format("the trace does not state the job's size; its calls show "
                                        "at least {} ranks. --ranks sets it",
                                        plan.size()));
  }
  if (place_by(rank_by_name, files, plan.size()) || place_by(rank_by_calls, files, plan.size()) ||
      place_by(rank_by_suffix, files, plan.size())) {
    return plan;
  }
  if (files.size() > 1) {
    plan.refuse(fmt::format(
        "neither the names nor the calls of its {} execution traces give each a rank of its own "
        "in a job of {}. Keep one for each rank, named rank-0.json, rank-1.json and so on.",
        files.size(), plan.size()));
  }
  files[0].rank = 0;
  plan.assume("unknown_rank",
              "neither the file's name nor its calls tell its rank, which is taken to be 0");
  return plan;
}

}  // namespace weft::replay
