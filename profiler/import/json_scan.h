#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

/// Finds where JSON values begin and end in partial text, which simdjson cannot do.
namespace weft::readers {

inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

constexpr bool is_json_space(char letter) {
  return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

constexpr std::string_view skip_space(std::string_view text) {
  while (!text.empty() && is_json_space(text.front())) text.remove_prefix(1);
  return text;
}

constexpr std::string_view trim_space_end(std::string_view text) {
  while (!text.empty() && is_json_space(text.back())) text.remove_suffix(1);
  return text;
}

enum class Extent : std::uint8_t { kWhole, kUnfinished, kBroken };

struct ScannedValue {
  Extent extent = Extent::kWhole;
  std::size_t bytes = 0;  ///< Of a whole value.
};

/// Measures the value that `text` starts with by its quotes and brackets, without validating it.
ScannedValue scan_value(std::string_view text);

/// The last place that looks like the start of an event after another, or npos. It is a guess: the
/// same bytes can occur within an event.
std::size_t last_likely_event_start(std::string_view text);

}  // namespace weft::readers
