#pragma once

#include <cstdint>
#include <span>

#include "profiler/capture/cupti/library.h"

namespace weft::capture {

/// Copies a buffer of CUPTI's records into the spool, and notes what is missing. Any thread may
/// call it.
void spool_activities(const Cupti& cupti, std::span<std::uint8_t> buffer);

/// Notes the records that CUPTI has dropped since it was last asked.
void note_dropped_activities(const Cupti& cupti);

}  // namespace weft::capture
