#pragma once

#include "profiler/job/rank.h"
#include "profiler/replay/player.h"

namespace weft::replay {

/// How the ranks run a plan.
struct Settings {
  Options communicator;
  std::int64_t iterations = 10;
  std::uint64_t seed = 0;
  bool gaps = false;
  bool checks = true;
  bool traces = true;
};

/// How often calls of one signature took a time in one bin of Latencies.
struct BinCount {
  std::uint32_t signature = 0;  ///< In the rank's RankPlan.
  std::int32_t bin = 0;
  std::int64_t count = 0;
};

/// What one rank found.
struct RankResult {
  Mistakes mistakes;
  std::vector<double> pass_us;       ///< For each iteration.
  std::vector<double> mean_call_us;  ///< For each call.
  std::vector<BinCount> bins;
};

/// One rank's part of a replay: a pass that checks (or else warms up), one that emits NVTX ranges,
/// and those that only time. Collective. Its input is its packed RankPlan, and rank 0 reports each
/// rank's result.
void run_passes(job::Rank& rank, const Settings& settings);

RankResult unpack_result(std::string_view report);

}  // namespace weft::replay
