#pragma once

#include "core/runtime/engine.h"

namespace weft::core {

std::unique_ptr<Engine> make_host_engine();

}  // namespace weft::core
