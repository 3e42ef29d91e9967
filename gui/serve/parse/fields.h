#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weft::serve {

/// The part of a URL after its "#", as in run=baseline&window=2000:5500.
using Fields = std::map<std::string, std::string>;

/// Takes any text. A "%" that two hexadecimal digits do not follow stands for itself.
Fields parse_fields(std::string_view text);
std::string fields_text(const Fields& fields);

std::vector<std::string_view> split(std::string_view text, char separator);

/// Empty unless `text` is exactly `count` whole numbers within the bounds.
std::vector<std::int64_t> parse_numbers(std::string_view text, char separator, std::size_t count,
                                        std::int64_t least, std::int64_t most);

}  // namespace weft::serve
