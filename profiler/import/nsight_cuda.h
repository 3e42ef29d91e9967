#pragma once

#include "profiler/import/nsight_ranks.h"

namespace weft::readers {

/// Adds an export's kernels, copies, fills, graphs, waits and API calls as Kineto spells them.
void read_nsight_cuda(const NsightDatabase& database, NsightRanks& ranks);

}  // namespace weft::readers
