#pragma once

#include <cstdint>
#include <span>

#include "profiler/capture/cupti/library.h"

namespace weft::capture {

/// Tells CUPTI not to trace the calls that would be thrown away. Enabling calls undoes it.
void skip_idle_calls(const Cupti& cupti);

/// Copies a buffer of CUPTI's records into the spool, notes what is missing, and returns whether it
/// kept any device work. Any thread may call it.
bool spool_activities(const Cupti& cupti, std::span<std::uint8_t> buffer);

/// Notes the records that CUPTI has dropped since it was last asked.
void note_dropped_activities(const Cupti& cupti);

}  // namespace weft::capture
