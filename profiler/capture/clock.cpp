#include "profiler/capture/clock.h"

#include <limits>

#include "profiler/capture/identity.h"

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

bool kernel_uses_counter() {
#if defined(__x86_64__)
  return first_line("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc";
#else
  return false;
#endif
}

}  // namespace

std::int64_t read_clock_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::int64_t epoch_offset_ns() {
  const auto real_time = [] { return static_cast<std::uint64_t>(read_clock_ns(CLOCK_REALTIME)); };
  const spool::ClockPoint point = read_together(real_time, CLOCK_MONOTONIC);
  return static_cast<std::int64_t>(point.ticks) - point.monotonic_ns;
}

TickClock::TickClock() : uses_counter_(kernel_uses_counter()) {}

spool::ClockPoint TickClock::sample() const {
  if (uses_counter_) return read_together([this] { return now(); }, CLOCK_MONOTONIC);
  const std::int64_t now_ns = read_clock_ns(CLOCK_MONOTONIC);
  return {static_cast<std::uint64_t>(now_ns), now_ns};
}

}  // namespace weft::capture
