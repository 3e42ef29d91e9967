#pragma once

#include <vector>

#include "profiler/import/clock_offset.h"
#include "weft/communicator.h"

namespace weft::bench {

/// Collective. Rank 0 asks each rank the time, and of many round trips believes the shortest. It
/// gets a sample for each rank, its own being zeros; the others get none.
std::vector<readers::ClockSample> compare_clocks(Communicator& comm);

}  // namespace weft::bench
