#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "profiler/import/execution_trace.h"
#include "profiler/replay/plan/draft.h"

/// An execution trace states neither its rank nor the job's size. These work them out.
namespace weft::replay {

struct TraceFile {
  std::filesystem::path path;
  readers::ExecutionTrace trace;
  int rank = 0;
};

std::vector<TraceFile> read_trace_files(std::span<const std::filesystem::path> paths);

/// Sets each file's rank, and returns an empty draft of the job's size.
Draft place_trace_files(const std::string& source, std::vector<TraceFile>& files,
                        const PlanOptions& options);

}  // namespace weft::replay
