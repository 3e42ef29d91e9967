#pragma once

#include <string>
#include <vector>

namespace weft::test {

/// Members of the objects at `within`, which is "" or a path like ".ranks[].steps[]". A name that
/// ends in [] is an array of that type. A name or a path that ends in ? may be absent.
struct Keys {
  std::string within;
  std::string type;   ///< "text", "integer", "number" or "flag".
  std::string names;  ///< Blanks divide them.
};

using KeyList = std::vector<Keys>;

KeyList operator+(KeyList left, const KeyList& right);

/// A line for each listed key that one of the JSON objects lacks or has with another type, or that
/// none has with a value. Null is no value and fits every type. Keys that are not listed are free.
std::string broken_keys(const std::vector<std::string>& outputs, const KeyList& promised);

}  // namespace weft::test
