#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::test {

/// What the #include lines of a file do that they may not, one line each. `path` is relative to
/// the project's root.
std::vector<std::string> include_violations(const std::string& path, std::string_view source);

}  // namespace weft::test
