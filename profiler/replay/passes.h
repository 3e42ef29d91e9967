#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/bench/venue.h"
#include "profiler/replay/player.h"
#include "profiler/replay/settings.h"

namespace weft::replay {

/// How often calls of one signature took a time in one bin of Latencies.
struct BinCount {
  std::uint32_t signature = 0;  ///< In the rank's Share.
  std::int32_t bin = 0;
  std::int64_t count = 0;
};

/// What one rank found.
struct RankResult {
  bench::Venue venue;
  Mistakes mistakes;
  std::vector<double> pass_us;       ///< For each iteration.
  std::vector<double> mean_call_us;  ///< For each call.
  std::vector<BinCount> bins;
};

/// One rank's part of a replay: a pass that checks (or else warms up), one that emits NVTX ranges,
/// and those that only time. Collective. `before_timing` and `progress` may be empty.
RankResult run_passes(Communicator& world, const Share& share, const Settings& settings,
                      const std::function<void()>& before_timing, const model::Progress& progress);

/// Collective. Rank 0 gets all ranks' results, as bytes for unpack_results().
std::string gather_results(Communicator& world, const RankResult& own);
std::vector<RankResult> unpack_results(std::string_view bytes);

}  // namespace weft::replay
