#pragma once

#include <functional>
#include <string_view>

namespace weft::model {

/// Told of long work: what is going on, and how much of it is done, from 0 to 1. It may be empty.
/// Calls can come from any thread, one at a time. Throw Error(kAborted) from it to cancel.
using Progress = std::function<void(std::string_view activity, double fraction)>;

}  // namespace weft::model
