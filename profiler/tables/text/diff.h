#pragma once

#include "profiler/tables/diff.h"

namespace weft::tables {

/// What `weft diff` prints: one screen, unless `all`.
std::string diff_as_text(const ComparedRuns& compared, bool all);

}  // namespace weft::tables
