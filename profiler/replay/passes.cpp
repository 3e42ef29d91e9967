#include "profiler/replay/passes.h"

#include <map>

#include "profiler/bench/launched.h"
#include "profiler/bench/steps.h"
#include "profiler/replay/latencies.h"
#include "profiler/replay/parcel.h"
#include "weft/annotations.h"
#include "weft/collectives.h"

namespace weft::replay {
namespace {

template <typename Carrier, typename AnyResult>
void carry_result(Carrier& carry, AnyResult& result) {
  carry(result.venue, result.mistakes, result.pass_us, result.mean_call_us, result.bins);
}

void trace_pass(Communicator& world, Player& player) {
  bench::set_gpu_capture(true);
  barrier(world);
  set_annotations_enabled(true);
  player.play();
  set_annotations_enabled(false);
  bench::set_gpu_capture(false);
}

double timed_pass_us(Communicator& world, Player& player) {
  barrier(world);
  const auto start = std::chrono::steady_clock::now();
  player.play();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

void time_passes(Communicator& world, Player& player, const Share& share, std::int64_t iterations,
                 const model::Progress& progress, RankResult& result) {
  const double weight = 1 / static_cast<double>(iterations);
  std::map<std::pair<std::uint32_t, std::int32_t>, std::int64_t> counts;
  result.mean_call_us.resize(share.calls.size());
  for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
    if (progress) progress("Timing", static_cast<double>(iteration) * weight);
    result.pass_us.push_back(timed_pass_us(world, player));
    // Counting must not take a core from a rank that is still being timed.
    barrier(world);
    const std::vector<std::int64_t> times_ns = player.times_ns();
    for (std::size_t index = 0; index < times_ns.size(); ++index) {
      const std::int64_t time_ns = times_ns[index];
      result.mean_call_us[index] += static_cast<double>(time_ns) / 1e3 * weight;
      ++counts[{share.calls[index].signature, Latencies::bin_of(time_ns)}];
    }
  }
  for (const auto& [key, count] : counts) result.bins.push_back({key.first, key.second, count});
}

}  // namespace

RankResult run_passes(Communicator& world, const Share& share, const Settings& settings,
                      const std::function<void()>& before_timing, const model::Progress& progress) {
  const model::Progress shown = world.rank() == 0 ? progress : model::Progress();
  std::optional<bench::Step> step(std::in_place, "allocating");
  RankResult result{.venue = bench::describe_venue(world)};
  Player player(world, share, settings.gaps);
  step.emplace(settings.checks ? "checking" : "warming up");
  if (settings.checks) {
    if (shown) shown("Checking", 0);
    result.mistakes = player.check(settings.seed);
  } else {
    player.play();
  }
  step.reset();
  if (settings.traces) trace_pass(world, player);
  if (before_timing) before_timing();
  step.emplace("timing");
  time_passes(world, player, share, settings.iterations, shown, result);
  return result;
}

std::string gather_results(Communicator& world, const RankResult& own) {
  Packer pack;
  if (world.rank() == 0) pack(static_cast<std::size_t>(world.size()));
  carry_result(pack, own);
  std::string bytes = pack.take();
  if (world.rank() != 0) bench::send_text(world, std::exchange(bytes, {}), 0);
  for (int peer = 1; world.rank() == 0 && peer < world.size(); ++peer) {
    bytes += bench::receive_text(world, peer);
  }
  barrier(world);
  return bytes;
}

std::vector<RankResult> unpack_results(std::string_view bytes) {
  Unpacker unpack(bytes);
  std::vector<RankResult> results(unpack.length());
  for (RankResult& result : results) carry_result(unpack, result);
  return results;
}

}  // namespace weft::replay
