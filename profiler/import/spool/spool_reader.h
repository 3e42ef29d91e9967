#pragma once

#include <filesystem>
#include <span>

#include "profiler/import/spool/clock_offset.h"
#include "storage/model/run.h"

namespace weft::readers {

/// Reads the spools of captured processes, which may be dead or still running, as one run.
/// Processes of one host and rank share a Rank. Damage after a file's header becomes a warning;
/// a file with no usable header throws Error(kBadInput).
/// With `offsets`, times on other clocks are moved to rank 0's, and ranks say by how much.
model::Run read_spools(std::span<const std::filesystem::path> files,
                       const ClockOffsets& offsets = {});

}  // namespace weft::readers
