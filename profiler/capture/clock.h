#pragma once

#include <cstdint>
#include <ctime>

#include "profiler/spool/format.h"

namespace weft::capture {

std::int64_t read_clock_ns(clockid_t clock);

/// CLOCK_REALTIME minus CLOCK_MONOTONIC.
std::int64_t epoch_offset_ns();

/// Stamps records: with the CPU's time-stamp counter where the kernel keeps its own time by it,
/// which vouches that it is steady and equal on all cores; otherwise with CLOCK_MONOTONIC.
class TickClock {
 public:
  TickClock();

  std::uint64_t now() const {
#if defined(__x86_64__)
    if (uses_counter_) return __builtin_ia32_rdtsc();
#endif
    return static_cast<std::uint64_t>(read_clock_ns(CLOCK_MONOTONIC));
  }

  spool::ClockPoint sample() const;

 private:
  bool uses_counter_;
};

}  // namespace weft::capture
