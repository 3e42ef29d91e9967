#pragma once

#include "profiler/bench/results.h"
#include "profiler/job/rank.h"

namespace weft::bench {

/// How often the traced pass runs each form at each point: enough for a diff to see through noise.
inline constexpr int kTracedCalls = 7;

/// One rank's share of a benchmark: a pass that checks, one that emits NVTX ranges, and one that
/// only times. Collective. It reports each point's figures once they are known, alike on all ranks.
void run_passes(job::Rank& rank, const Settings& settings);

Result unpack_result(std::string_view report);

}  // namespace weft::bench
