#pragma once

#include "profiler/replay/plan/plan.h"
#include "profiler/replay/settings.h"

namespace weft::replay {

/// Throws Error(kInvalidArgument) if the calls in flight need more memory than is free. Unless
/// `on_one_host`, only each rank's own need is known.
void check_fits_in_memory(const Plan& plan, const Settings& settings, bool on_one_host);

}  // namespace weft::replay
