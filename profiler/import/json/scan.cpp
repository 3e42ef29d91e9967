#include "profiler/import/json/scan.h"

#include <algorithm>
#include <array>

namespace weft::readers {
namespace {

constexpr auto kEventKeys = std::to_array<std::string_view>(
    {"ph", "name", "cat", "pid", "tid", "ts", "dur", "args", "id", "bp", "s", "tts", "cname"});
constexpr auto kHeaderKeys = std::to_array<std::string_view>(
    {"traceEvents", "traceName", "displayTimeUnit", "baseTimeNanoseconds", "distributedInfo",
     "deviceProperties", "schemaVersion", "host_name", "trace_id"});

}  // namespace

std::size_t PartialText::after_space(std::size_t at) {
  while (is_json_space((*this)[at])) ++at;
  return at;
}

std::size_t PartialText::next_quote(std::size_t at) {
  while (!ends_at(at) && text_[at] != '"') at += text_[at] == '\\' ? 2 : 1;
  return std::min(at, text_.size());
}

std::string_view PartialText::short_key(std::size_t at) {
  constexpr std::size_t kLongestKey = 24;  // Every key in the lists above is shorter.
  if ((*this)[at] != '"') return {};
  for (std::size_t end = at + 1; end < at + kLongestKey; ++end) {
    if ((*this)[end] != '"') continue;
    return (*this)[after_space(end + 1)] == ':' ? between(at + 1, end) : std::string_view();
  }
  return {};
}

bool PartialText::has_event_key(std::size_t at) {
  return std::find(kEventKeys.begin(), kEventKeys.end(), short_key(at)) != kEventKeys.end();
}

bool PartialText::has_header_key(std::size_t at) {
  return std::find(kHeaderKeys.begin(), kHeaderKeys.end(), short_key(at)) != kHeaderKeys.end();
}

bool PartialText::starts_event(std::size_t at) {
  if ((*this)[at] != '{') return false;
  const std::size_t key = after_space(at + 1);
  if (!has_event_key(key)) return false;
  if (short_key(key) == "ph") return true;
  // Args and names can begin {"name": as well.
  const std::string_view before = trim_space_end(text_.substr(0, at));
  if (before.ends_with(':') || before.ends_with('[')) return false;
  return before.empty() || before.back() == ',' || before.back() == '}' || before.back() == '\0' ||
         between(before.size(), at).find('\n') != std::string_view::npos;
}

std::size_t last_likely_event_start(std::string_view text) {
  PartialText partial(text, true);
  for (std::size_t at = text.rfind('{'); at != std::string_view::npos && at > 0;
       at = text.rfind('{', at - 1)) {
    std::string_view before = trim_space_end(text.substr(0, at));
    if (!before.ends_with(',')) continue;
    before.remove_suffix(1);
    if (trim_space_end(before).ends_with('}') &&
        partial.has_event_key(partial.after_space(at + 1))) {
      return at;
    }
  }
  return std::string_view::npos;
}

}  // namespace weft::readers
