#include "profiler/capture/clock.h"

#include <limits>

namespace weft::capture {
namespace {

/// Reads `inner` between two readings of `outer`. The narrowest of a few tries was not preempted.
template <typename Outer>
spool::ClockPoint read_together(Outer outer, clockid_t inner) {
  spool::ClockPoint best;
  std::uint64_t narrowest = std::numeric_limits<std::uint64_t>::max();
  for (int attempt = 0; attempt < 4; ++attempt) {
    const std::uint64_t before = outer();
    const std::int64_t inner_ns = read_clock_ns(inner);
    const std::uint64_t width = outer() - before;
    if (width < narrowest) {
      narrowest = width;
      best = {before + width / 2, inner_ns};
    }
  }
  return best;
}

}  // namespace

std::int64_t epoch_offset_ns() {
  const auto real_time = [] { return static_cast<std::uint64_t>(read_clock_ns(CLOCK_REALTIME)); };
  const spool::ClockPoint point = read_together(real_time, CLOCK_MONOTONIC);
  return static_cast<std::int64_t>(point.ticks) - point.monotonic_ns;
}

spool::ClockPoint sample(const TickClock& clock) {
  if (clock.uses_counter()) return read_together([&] { return clock.now(); }, CLOCK_MONOTONIC);
  const std::int64_t now_ns = read_clock_ns(CLOCK_MONOTONIC);
  return {static_cast<std::uint64_t>(now_ns), now_ns};
}

}  // namespace weft::capture
