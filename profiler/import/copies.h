#pragma once

#include "storage/model/run.h"

namespace weft::readers {

/// Marks a rank that was read from a file of `weft export`, until take_copies(). Its value is that
/// file.
inline constexpr const char* kExportedIn = "exported_in";

/// Keeps one of the ranks that hold the same capture: a copy, a converted or merged file, or an
/// export beside the original. The one with most work stays, and else the one with the shortest
/// name.
/// Returns the others.
std::vector<model::Rank> take_copies(model::Run& run);

}  // namespace weft::readers
