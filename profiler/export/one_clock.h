#pragma once

#include <optional>

#include "storage/model/run.h"

namespace weft::writers {

/// The ranks of `run` that are shown, with their times on one aligned clock. Empty if `run` is
/// that already.
std::optional<model::Run> shown_on_one_clock(const model::Run& run);

}  // namespace weft::writers
