#pragma once

#include "storage/model/run.h"

namespace weft::readers {

/// The top-level key in which `weft export` describes the run that a Chrome JSON file holds. The
/// JSON reader hands its value over as the rank attribute of the same name.
inline constexpr const char* kMergedRanksKey = "weft";

/// If `run` was read from such a file, gives it back its ranks, attributes and warnings, and drops
/// what the export derived. Any other run is left alone, which gives false. Throws BadFile.
bool split_merged_ranks(model::Run& run);

}  // namespace weft::readers
