#pragma once

#include <cstdint>
#include <ctime>

#include "profiler/spool/first_line.h"

namespace weft::spool {

inline std::int64_t read_clock_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// The quickest steady clock: the CPU's time-stamp counter where the kernel keeps its own time by
/// it, which vouches that it is steady and equal on all cores; otherwise CLOCK_MONOTONIC.
class TickClock {
 public:
  std::uint64_t now() const {
#if defined(__x86_64__)
    if (uses_counter_) return __builtin_ia32_rdtsc();
#endif
    return static_cast<std::uint64_t>(read_clock_ns(CLOCK_MONOTONIC));
  }

  bool uses_counter() const { return uses_counter_; }

 private:
  bool uses_counter_ =
      first_line("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc";
};

}  // namespace weft::spool
