#include "profiler/replay/passes.h"

#include <map>
#include <utility>

#include "profiler/job/packing.h"
#include "profiler/replay/latencies.h"

namespace weft::replay {
namespace {

auto fields_of(RankResult& result) {
  return std::tie(result.mistakes, result.pass_us, result.mean_call_us, result.bins);
}

void time_passes(job::Rank& rank, Player& player, const RankPlan& plan, std::int64_t iterations,
                 RankResult& result) {
  const double weight = 1 / static_cast<double>(iterations);
  std::map<std::pair<std::uint32_t, std::int32_t>, std::int64_t> counts;
  result.mean_call_us.resize(plan.calls.size());
  for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
    rank.progress("Timing", static_cast<double>(iteration) * weight);
    result.pass_us.push_back(rank.time_us([&] { player.play(); }));
    // Counting must not take a core from a rank that is still being timed.
    barrier(rank.comm);
    const std::vector<std::int64_t> times_ns = player.times_ns();
    for (std::size_t index = 0; index < times_ns.size(); ++index) {
      const std::int64_t time_ns = times_ns[index];
      result.mean_call_us[index] += static_cast<double>(time_ns) / 1e3 * weight;
      ++counts[{plan.calls[index].signature, Latencies::bin_of(time_ns)}];
    }
  }
  for (const auto& [key, count] : counts) result.bins.push_back({key.first, key.second, count});
}

}  // namespace

void run_passes(job::Rank& rank, const Settings& settings) {
  rank.stage.emplace("allocating");
  const RankPlan plan = unpack_rank_plan(std::exchange(rank.input, {}));
  Player player(rank.comm, plan, settings.gaps);
  RankResult result;
  rank.stage.emplace(settings.checks ? "checking" : "warming up");
  if (settings.checks) {
    rank.progress("Checking", 0);
    result.mistakes = player.check(settings.seed);
  } else {
    player.play();
  }
  if (settings.traces) rank.trace([&] { player.play(); });
  rank.checkpoint();
  rank.stage.emplace("timing");
  time_passes(rank, player, plan, settings.iterations, result);
  job::gather_text(rank.comm, job::pack(fields_of(result)),
                   [&](int /*from*/, const std::string& bytes) { rank.report(bytes); });
}

RankResult unpack_result(std::string_view report) {
  RankResult result;
  job::unpack(report, fields_of(result));
  return result;
}

}  // namespace weft::replay
