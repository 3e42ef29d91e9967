#pragma once

#include <cstddef>
#include <functional>

namespace weft::readers {

/// A step that runs in order, one at a time.
using OrderedStep = std::function<void()>;
/// A step that runs beside others, and returns what is left to do in order.
using ParallelStep = std::function<OrderedStep()>;

/// Calls `next`, one call at a time, until it returns an empty step. The steps run on `threads`
/// threads, the caller's included, and what they return runs in the order of `next`. Only a few
/// steps per thread exist at once. Of several exceptions, the first in that order is thrown.
void run_pipeline(std::size_t threads, const std::function<ParallelStep()>& next);

}  // namespace weft::readers
