#pragma once

#include <string_view>

namespace weft::analysis {

/// The number or the list that follows `quoted_key` in a line of args, as it is written there.
/// Empty if there is none. It is for comparing values, and far cheaper than parsing the line.
inline std::string_view arg_text(std::string_view args, std::string_view quoted_key) {
  const std::size_t key = args.find(quoted_key);
  if (key == std::string_view::npos) return {};
  const std::size_t start = args.find_first_not_of(": ", key + quoted_key.size());
  int depth = 0;
  for (std::size_t end = start; end < args.size(); ++end) {
    if (depth == 0 && (args[end] == ',' || args[end] == '}'))
      return args.substr(start, end - start);
    depth += static_cast<int>(args[end] == '[') - static_cast<int>(args[end] == ']');
  }
  return {};
}

}  // namespace weft::analysis
