#include "profiler/replay/plan/trace_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "profiler/analysis/args.h"
#include "profiler/import/input_error.h"
#include "profiler/import/input_files.h"
#include "profiler/system/threads.h"
#include "storage/model/ops.h"

namespace weft::replay {
namespace {

using MaybeCount = std::optional<std::int64_t>;

MaybeCount stated_job_size(const std::vector<TraceFile>& files) {
  MaybeCount size;
  for (const TraceFile& file : files) {
    for (const readers::ListedGroup& group : file.trace.groups) {
      const auto members = group.ranks.empty() ? group.size : std::ssize(group.ranks);
      if (members > 0 && (group.ranks.empty() || group.name == "0"))
        size = std::max(size, MaybeCount(members));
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
    const model::Op op = model::op_in_name(call.name);
    if (call.is_operator || op == model::Op::kUnknown || traits(op).has_peer || !call.rank)
      continue;
    if (*call.rank < 0 || *call.rank > 1 << 20) continue;
    const bool is_placed = call.group_start >= 0 && call.group_stride > 0 &&
                           call.group_start < 1 << 20 && call.group_stride < 1 << 20;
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
      const model::Op op = model::op_in_name(call.name);
      if (op == model::Op::kAllToAll) size = std::max(size, std::ssize(call.in_tensors));
      if (traits(op).has_peer && call.rank < 1 << 20)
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

std::vector<TraceFile> read_trace_files(std::span<const std::filesystem::path> paths) {
  std::vector<TraceFile> files(paths.size());
  system::for_each_index(paths.size(), [&](std::size_t index) {
    try {
      files[index] = {paths[index],
                      readers::read_execution_trace(*readers::open_bytes(paths[index]))};
    } catch (const readers::BadFile& error) {
      throw Error(ErrorCode::kBadInput, readers::about_file(paths[index], error.what()));
    }
  });
  return files;
}

Draft place_trace_files(const std::string& source, std::vector<TraceFile>& files,
                        const PlanOptions& options) {
  const MaybeCount stated = stated_job_size(files);
  Draft draft(source, job_size(stated, seen_job_size(files), options));
  if (!stated && !options.ranks && files.size() == 1) {
    draft.assume("job_size", fmt::format("the trace does not state the job's size; its calls show "
                                         "at least {} ranks. --ranks sets it",
                                         draft.size()));
  }
  if (place_by(rank_by_name, files, draft.size()) || place_by(rank_by_calls, files, draft.size()) ||
      place_by(rank_by_suffix, files, draft.size())) {
    return draft;
  }
  if (files.size() > 1) {
    draft.refuse(fmt::format(
        "neither the names nor the calls of its {} execution traces give each a rank of its own "
        "in a job of {}. Keep one for each rank, named rank-0.json, rank-1.json and so on.",
        files.size(), draft.size()));
  }
  files[0].rank = 0;
  draft.assume("unknown_rank",
               "neither the file's name nor its calls tell its rank, which is taken to be 0");
  return draft;
}

}  // namespace weft::replay
