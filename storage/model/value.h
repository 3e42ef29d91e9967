#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace weft::model {

/// A cell of a table or of a query's result: null, a whole number, a real number or text.
using Value = std::variant<std::monostate, std::int64_t, double, std::string>;

}  // namespace weft::model
