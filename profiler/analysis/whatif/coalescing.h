#pragma once

#include "profiler/analysis/whatif/subject.h"

namespace weft::analysis::whatif {

/// The runs of small all-reduces that one call could replace, with what that would save.
std::vector<Site> find_small_runs(const Subject& rank);

}  // namespace weft::analysis::whatif
