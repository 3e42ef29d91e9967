#pragma once

#include "profiler/tables/whatif.h"

namespace weft::tables {

/// What `weft whatif` prints.
std::string what_if_as_text(const WhatIf& what_if);

}  // namespace weft::tables
