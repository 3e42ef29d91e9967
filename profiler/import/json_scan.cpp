#include "profiler/import/json_scan.h"

#include <algorithm>
#include <array>

namespace weft::readers {
namespace {

/// A line break ends the search, so that a stray quote does not swallow the events after it.
ScannedValue scan_string(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '"') return {Extent::kWhole, at + 1};
    if (text[at] == '\n') return {Extent::kBroken};
    if (text[at] == '\\') ++at;
  }
  return {Extent::kUnfinished};
}

ScannedValue scan_container(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      const ScannedValue string = scan_string(text.substr(at));
      if (string.extent != Extent::kWhole) return string;
      at += string.bytes - 1;
    } else if (letter == '{' || letter == '[') {
      ++depth;
    } else if ((letter == '}' || letter == ']') && --depth == 0) {
      return {Extent::kWhole, at + 1};
    }
  }
  return {Extent::kUnfinished};
}

bool starts_with_event_key(std::string_view text) {
  static constexpr std::array<std::string_view, 9> kKeys = {R"("ph")",  R"("name")", R"("cat")",
                                                            R"("pid")", R"("tid")",  R"("ts")",
                                                            R"("dur")", R"("args")", R"("id")"};
  return std::any_of(kKeys.begin(), kKeys.end(),
                     [text](std::string_view key) { return text.starts_with(key); });
}

}  // namespace

ScannedValue scan_value(std::string_view text) {
  if (text.starts_with('"')) return scan_string(text);
  if (text.starts_with('{') || text.starts_with('[')) return scan_container(text);
  const std::size_t end = text.find_first_of(",]} \t\r\n");
  if (end == std::string_view::npos) return {Extent::kUnfinished};
  return {end == 0 ? Extent::kBroken : Extent::kWhole, end};
}

std::size_t last_likely_event_start(std::string_view text) {
  for (std::size_t at = text.rfind('{'); at != std::string_view::npos && at > 0;
       at = text.rfind('{', at - 1)) {
    std::string_view before = trim_space_end(text.substr(0, at));
    if (!before.ends_with(',')) continue;
    before.remove_suffix(1);
    if (trim_space_end(before).ends_with('}') &&
        starts_with_event_key(skip_space(text.substr(at + 1)))) {
      return at;
    }
  }
  return std::string_view::npos;
}

}  // namespace weft::readers
