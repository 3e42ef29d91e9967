#include "core/backends/mpi/probe.h"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cmath>

#include "core/backends/mpi/moving.h"

namespace weft::core::mpi {
namespace {

constexpr std::size_t kFirstProbeBytes = std::size_t{64} << 10U;
constexpr std::size_t kLastProbeBytes = std::size_t{4} << 20U;
constexpr double kLongEnoughS = 0.008;
// At these rates the time goes into copying, not into waiting for a link.
constexpr double kCopyBoundOnOneHostBytesPerS = 0.5e9;
constexpr double kCopyBoundBytesPerS = 4e9;

struct Seat {
  std::array<char, 72> host{};
  cpu_set_t cores{};
};

struct Placement {
  bool on_one_host = true;
  double cores_per_rank = 1;  ///< On the most crowded host.
};

Placement find_placement(Courier& courier, const Call& call) {
  Seat own;
  gethostname(own.host.data(), own.host.size() - 1);
  if (sched_getaffinity(0, sizeof(own.cores), &own.cores) != 0) CPU_SET(0, &own.cores);
  int neighbours = 0;
  for (const Seat& seat : gather_values(courier, call, own)) {
    if (seat.host != own.host) continue;
    ++neighbours;
    CPU_OR(&own.cores, &own.cores, &seat.cores);
  }
  const auto shares = gather_values(courier, call, 1.0 * CPU_COUNT(&own.cores) / neighbours);
  return {neighbours == courier.ranks(), *std::min_element(shares.begin(), shares.end())};
}

// Of the slowest rank, at the best of `tries`.
double ring_s(Courier& courier, const Call& call, std::span<std::byte> memory, std::size_t bytes,
              int tries) {
  const Send send{{memory.data(), bytes, DType::kUInt8}, courier.neighbour(-1)};
  const Recv recv{{memory.last(bytes).data(), bytes, DType::kUInt8}, courier.neighbour(1)};
  double best_s = HUGE_VAL;
  for (int i = 0; i < tries; ++i) {
    const auto start = Clock::now();
    courier.exchange(call, {&send, 1}, {&recv, 1});
    const auto all_s =
        gather_values(courier, call, std::chrono::duration<double>(Clock::now() - start).count());
    best_s = std::min(best_s, *std::max_element(all_s.begin(), all_s.end()));
  }
  return best_s;
}

// The growing rounds only find a size. They also empty a token bucket, whose burst would make a
// slow link look fast.
double measure_bytes_per_s(Courier& courier, const Call& call) {
  std::vector<std::byte> memory(2 * kLastProbeBytes);
  for (std::size_t bytes = kFirstProbeBytes;; bytes *= 2) {
    const bool is_last = bytes == kLastProbeBytes;
    if (ring_s(courier, call, memory, bytes, 1) < kLongEnoughS && !is_last) continue;
    const double seconds = ring_s(courier, call, memory, bytes, 2);
    if (seconds >= kLongEnoughS / 2 || is_last) return static_cast<double>(bytes) / seconds;
  }
}

double nearest_power_of_two(double value) { return std::exp2(std::round(std::log2(value))); }

}  // namespace

cost::Link probe_link(Courier& courier, const Call& call) {
  if (courier.ranks() == 1) return {kCopyBoundBytesPerS, 0, false};
  const Placement placement = find_placement(courier, call);
  const double latency_s = ring_s(courier, call, {}, 0, 4);
  const double bytes_per_s = nearest_power_of_two(measure_bytes_per_s(courier, call));
  const bool is_copy_bound =
      bytes_per_s / std::min(placement.cores_per_rank, 1.0) >=
      (placement.on_one_host ? kCopyBoundOnOneHostBytesPerS : kCopyBoundBytesPerS);
  // A wait beside compute sleeps, so it notices nothing sooner than this.
  constexpr double kLeastLatencyS = 100e-6;
  return {bytes_per_s, nearest_power_of_two(std::max(latency_s, kLeastLatencyS)),
          placement.cores_per_rank >= 2 || !is_copy_bound};
}

}  // namespace weft::core::mpi
