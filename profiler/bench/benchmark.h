#pragma once

#include "profiler/bench/results.h"
#include "profiler/job/job.h"

namespace weft::bench {

/// How often the traced pass runs each form at each point: enough for a diff to see through noise.
inline constexpr int kTracedCalls = 7;

/// One rank's share of a benchmark: a pass that checks, one that emits NVTX ranges, and one that
/// only times. Collective. It reports each point's figures once they are known, alike on all ranks.
void run_passes(job::Rank& rank, const Settings& settings);

Result unpack_result(std::string_view report);

/// Its run is named after the op, and has the results among its attributes.
struct Benchmark : job::Outcome {
  Settings settings;
  std::vector<Result> results;  ///< Of the points that were finished.
};

/// Does this process's part, as job::run() says, so the running program must be weft. Bad flags,
/// and what `precondition` throws, stop it before any call; a later fault is its `failure`.
std::optional<Benchmark> measure(const job::Flags& flags, const std::optional<Membership>& member,
                                 const std::function<void()>& precondition,
                                 const model::Progress& progress);

}  // namespace weft::bench
