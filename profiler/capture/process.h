#pragma once

#include <optional>

#include "profiler/spool/format.h"
#include "profiler/spool/tick_clock.h"

/// What a captured process can find out about itself: who it is, and what its clocks say.
namespace weft::capture {

using spool::read_clock_ns;
using spool::TickClock;

/// Empty unless the variable holds a whole number from 0 to `most`.
std::optional<std::int64_t> number_from_environment(const char* variable, std::int64_t most);

/// A header that says who this process is: host, program, rank. The times are left to the caller.
spool::FileHeader describe_process();

/// CLOCK_REALTIME minus CLOCK_MONOTONIC.
std::int64_t epoch_offset_ns();

/// The present, on both `clock` and CLOCK_MONOTONIC.
spool::ClockPoint sample(const TickClock& clock);

}  // namespace weft::capture
