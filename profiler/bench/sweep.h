#pragma once

#include "profiler/bench/settings.h"

namespace weft::bench {

/// The rows that the flags ask for, in nccl-tests' order: by type, reduction, root and cycle, and
/// within those by size. All other settings must be complete. Throws Error(kInvalidArgument).
std::vector<Point> plan_sweep(const Flags& flags, const Settings& settings);

}  // namespace weft::bench
