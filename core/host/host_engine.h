#pragma once

#include "core/engine.h"

namespace weft::core {

std::unique_ptr<Engine> make_host_engine();

}  // namespace weft::core
