#pragma once

#include <string>

#include "core/schedule/plan.h"

namespace weft::core {

/// "pull of shared[0, 4) on rank 2 to incoming[8, 12), side stream".
std::string describe(const Step& step);

}  // namespace weft::core
