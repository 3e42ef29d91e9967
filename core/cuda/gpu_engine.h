#pragma once

#include "core/runtime/engine.h"

namespace weft::core::cuda {

/// On the current device. Its executor queues a plan's steps in their order, from the calling
/// thread, on call.stream and a side stream.
std::unique_ptr<Engine> make_engine(StreamLayout layout = StreamLayout::kAlternating);

}  // namespace weft::core::cuda
