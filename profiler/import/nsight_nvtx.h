#pragma once

#include "profiler/import/nsight_ranks.h"

namespace weft::readers {

/// Adds an export's NVTX ranges and marks, with their payloads as args.
void read_nsight_nvtx(const NsightDatabase& database, NsightRanks& ranks);

}  // namespace weft::readers
