#pragma once

#include <string>

namespace weft::sim {

/// The mangled name of a function of the running program, even a file-local one.
std::string symbol_name(const void* function);

}  // namespace weft::sim
