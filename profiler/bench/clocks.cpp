#include "profiler/bench/clocks.h"

#include <chrono>
#include <limits>

#include "weft/point_to_point.h"

namespace weft::bench {
namespace {

constexpr int kRoundTrips = 32;

// On Linux this is CLOCK_MONOTONIC, as in spools.
std::int64_t monotonic_now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

readers::ClockSample ask_the_time(Communicator& comm, int peer) {
  readers::ClockSample best{.error_ns = std::numeric_limits<std::int64_t>::max()};
  std::array<std::int64_t, 1> peer_ns{};
  for (int trip = 0; trip < kRoundTrips; ++trip) {
    const std::int64_t asked_ns = monotonic_now_ns();
    send(comm, peer_ns, peer);
    recv(comm, peer_ns, peer);
    const std::int64_t half_ns = (monotonic_now_ns() - asked_ns + 1) / 2;
    if (half_ns < best.error_ns) best = {peer_ns[0], asked_ns + half_ns - peer_ns[0], half_ns};
  }
  return best;
}

void tell_the_time(Communicator& comm) {
  std::array<std::int64_t, 1> now_ns{};
  for (int trip = 0; trip < kRoundTrips; ++trip) {
    recv(comm, now_ns, 0);
    now_ns[0] = monotonic_now_ns();
    send(comm, now_ns, 0);
  }
}

}  // namespace

std::vector<readers::ClockSample> compare_clocks(Communicator& comm) {
  if (comm.rank() != 0) {
    tell_the_time(comm);
    return {};
  }
  std::vector<readers::ClockSample> samples(comm.size());
  for (int peer = 1; peer < comm.size(); ++peer) samples[peer] = ask_the_time(comm, peer);
  return samples;
}

}  // namespace weft::bench
