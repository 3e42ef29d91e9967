#include "core/backends/messages/probe.h"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cmath>

#include "core/backends/messages/moving.h"

namespace weft::core::messages {
namespace {

// The probe grows until latency no longer decides its time, and stays short enough for a connect.
constexpr std::size_t kFirstProbeBytes = std::size_t{64} << 10U;
constexpr std::size_t kLastProbeBytes = std::size_t{4} << 20U;
constexpr double kLongEnoughS = 0.008;
// At these rates the time goes into copying, not into waiting for a link.
constexpr double kCopyBoundOnOneHostBytesPerS = 0.5e9;
constexpr double kCopyBoundBytesPerS = 4e9;

struct RankHost {
  std::array<char, 72> host{};
  cpu_set_t cores{};
};

struct Placement {
  bool on_one_host = true;
  double cores_per_rank = 1;  ///< On the most crowded host.
};

Placement find_placement(Exchanger& exchanger, const CallInfo& call) {
  RankHost own;
  gethostname(own.host.data(), own.host.size() - 1);
  if (sched_getaffinity(0, sizeof(own.cores), &own.cores) != 0) CPU_SET(0, &own.cores);
  int neighbours = 0;
  for (const RankHost& other : gather_values(exchanger, call, own)) {
    if (other.host != own.host) continue;
    ++neighbours;
    CPU_OR(&own.cores, &own.cores, &other.cores);
  }
  const auto shares = gather_values(exchanger, call, 1.0 * CPU_COUNT(&own.cores) / neighbours);
  return {neighbours == exchanger.ranks(), *std::min_element(shares.begin(), shares.end())};
}

// Of the slowest rank, at the best of `tries`.
double ring_s(Exchanger& exchanger, const CallInfo& call, std::span<std::byte> memory,
              std::size_t bytes, int tries) {
  const Send send{{memory.data(), bytes, DType::kUInt8}, exchanger.neighbour(-1)};
  const Recv recv{{memory.last(bytes).data(), bytes, DType::kUInt8}, exchanger.neighbour(1)};
  double best_s = HUGE_VAL;
  for (int i = 0; i < tries; ++i) {
    const auto start = Clock::now();
    exchanger.exchange(call, {&send, 1}, {&recv, 1});
    const auto all_s =
        gather_values(exchanger, call, std::chrono::duration<double>(Clock::now() - start).count());
    best_s = std::min(best_s, *std::max_element(all_s.begin(), all_s.end()));
  }
  return best_s;
}

// The growing rounds only find a size. They also empty a token bucket, whose burst would make a
// slow link look fast.
double measure_bytes_per_s(Exchanger& exchanger, const CallInfo& call) {
  std::vector<std::byte> memory(2 * kLastProbeBytes);
  for (std::size_t bytes = kFirstProbeBytes;; bytes *= 2) {
    const bool is_last = bytes == kLastProbeBytes;
    if (ring_s(exchanger, call, memory, bytes, 1) < kLongEnoughS && !is_last) continue;
    const double seconds = ring_s(exchanger, call, memory, bytes, 2);
    if (seconds >= kLongEnoughS / 2 || is_last) return static_cast<double>(bytes) / seconds;
  }
}

double nearest_power_of_two(double value) { return std::exp2(std::round(std::log2(value))); }

}  // namespace

cost::Link probe_link(Exchanger& exchanger, const CallInfo& call) {
  if (exchanger.ranks() == 1) return {kCopyBoundBytesPerS, 0, false};
  const Placement placement = find_placement(exchanger, call);
  constexpr int kLatencyTries = 4;  // The first may include setting up connections.
  const double latency_s = ring_s(exchanger, call, {}, 0, kLatencyTries);
  const double bytes_per_s = nearest_power_of_two(measure_bytes_per_s(exchanger, call));
  const bool is_copy_bound =
      bytes_per_s / std::min(placement.cores_per_rank, 1.0) >=
      (placement.on_one_host ? kCopyBoundOnOneHostBytesPerS : kCopyBoundBytesPerS);
  // A wait beside compute sleeps, so it notices nothing sooner than this.
  constexpr double kLeastLatencyS = 100e-6;
  return {bytes_per_s, nearest_power_of_two(std::max(latency_s, kLeastLatencyS)),
          placement.cores_per_rank >= 2 || !is_copy_bound};
}

}  // namespace weft::core::messages
