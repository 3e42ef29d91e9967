#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "profiler/bench/results.h"
#include "storage/model/run.h"

namespace weft::bench {

/// A fused op traced in one form alone.
struct DemoTrace {
  model::Run run;
  /// For each call, as the mean over the ranks. Empty if nothing was captured.
  std::optional<std::int64_t> exposed_comm_ns;
};

/// One op over one link.
struct Comparison {
  Settings settings;
  job::BackendInUse backend;
  Result result;
  DemoTrace unfused;
  DemoTrace fused;
};

struct Demo {
  std::vector<Comparison> comparisons;
  std::int64_t wrong = 0;
  std::vector<model::Warning> warnings;  ///< Of all its runs.
};

/// Compares the forms of both fused ops on 2 ranks: over plain shared memory, and over a link paced
/// so that the transfer takes half as long as this machine's GEMM. The paced ones come first, and
/// their runs are saved. `announce` is told of each step. Throws if a rank fails.
Demo run_demo(const std::filesystem::path& store,
              const std::function<void(const std::string&)>& announce);

}  // namespace weft::bench
