#include "profiler/capture/thread_log.h"

#include <unistd.h>

#include <algorithm>

namespace weft::capture {

ThreadLog::ThreadLog(SpoolFile& file, const TickClock& clock)
    : writer_(file, static_cast<std::uint32_t>(gettid())),
      clock_(clock),
      start_ticks_(file.start_ticks()) {}

void ThreadLog::inherit_ranges(const ThreadLog& parent) {
  for (const Stack& open : parent.stacks_) stack(open.domain).resize(open.ranges.size());
}

/// The process may die at any time, so the last records can lie after the last point. The gaps
/// between points double, so that a reader never extrapolates further than it has measured. Their
/// limit, some 20 ms, follows a clock that NTP is steering.
void ThreadLog::write_clock_point() {
  constexpr std::uint64_t kLongestGapTicks = std::uint64_t{1} << 26;
  const spool::ClockPoint point = sample(clock_);
  // With no room for it, it would count as a lost event.
  if (!writer_.out_of_space()) {
    writer_.write(spool::RecordType::kClock, 0, point.ticks, point.monotonic_ns);
  }
  next_clock_point_ticks_ = point.ticks + std::min(point.ticks - start_ticks_, kLongestGapTicks);
}

}  // namespace weft::capture
