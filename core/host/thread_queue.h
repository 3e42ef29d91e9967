#pragma once

#include <chrono>
#include <string>

#include "core/runtime/queue.h"

namespace weft::core {

/// The queue of a host stream.
std::unique_ptr<Queue> make_thread_queue(const std::string& name,
                                         std::chrono::milliseconds timeout);

}  // namespace weft::core
