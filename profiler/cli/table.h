#pragma once

#include "profiler/cli/common.h"

namespace weft::cli {

using Table = tables::TextGrid;

}  // namespace weft::cli
