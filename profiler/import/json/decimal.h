#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::readers {

/// Whether all of `text` is one number in JSON's grammar.
bool is_json_number(std::string_view text);

/// A JSON number times 10 to the power of `shift`, with halves rounded away from zero. It works on
/// the digits, since a double resolves epoch times to only 250 ns. Empty if `text` is no number or
/// the result does not fit.
std::optional<std::int64_t> scaled_integer(std::string_view text, int shift = 0);

}  // namespace weft::readers
