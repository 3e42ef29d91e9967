#pragma once

#include <cstdint>

#include "profiler/spool/format.h"
#include "profiler/spool/tick_clock.h"

namespace weft::capture {

using spool::read_clock_ns;
using spool::TickClock;

/// CLOCK_REALTIME minus CLOCK_MONOTONIC.
std::int64_t epoch_offset_ns();

/// The present, on both `clock` and CLOCK_MONOTONIC.
spool::ClockPoint sample(const TickClock& clock);

}  // namespace weft::capture
