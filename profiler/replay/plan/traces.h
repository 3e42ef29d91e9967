#pragma once

#include "profiler/import/execution/execution_trace.h"
#include "profiler/replay/plan/builder.h"

/// From the nodes of PyTorch's execution traces to each rank's calls.
namespace weft::replay {

struct TraceFile {
  std::filesystem::path path;
  readers::ExecutionTrace trace;
  std::vector<RecordedCall> recorded;  ///< Beside trace.arguments. Their groups are not yet set.
  /// Each once, in order and with its step and wait. For now `signature` is an index in `recorded`.
  std::vector<PlannedCall> calls;
  int rank = 0;
};

void read_trace_file(const std::filesystem::path& path, TraceFile& file);

/// A trace states neither its rank nor, often, the job's size. This works them out, and returns an
/// empty plan of that size.
PlanBuilder place_trace_files(const std::string& source, std::vector<TraceFile>& files,
                              const PlanOptions& options);

}  // namespace weft::replay
