#pragma once

#include <cstddef>
#include <string_view>

/// Finds landmarks in JSON that may be partial or damaged, which simdjson cannot do.
namespace weft::readers {

inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

constexpr bool is_json_space(char letter) {
  return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

constexpr std::string_view skip_space(std::string_view text) {
  while (!text.empty() && is_json_space(text.front())) text.remove_prefix(1);
  return text;
}

/// A file's first bytes without white space and a byte order mark.
constexpr std::string_view json_start(std::string_view head) {
  head = skip_space(head);
  return skip_space(head.substr(head.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0));
}

constexpr bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

constexpr std::string_view trim_space_end(std::string_view text) {
  while (!text.empty() && is_json_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Text that more may follow. It notes any look past its end: what was concluded from such a look
/// must wait for more text, so that no result depends on where a file was cut into pieces.
class PartialText {
 public:
  PartialText(std::string_view text, bool is_complete) : text_(text), is_complete_(is_complete) {}

  bool ends_at(std::size_t at) {
    if (at < text_.size()) return false;
    saw_end_ = true;
    return true;
  }
  /// 0 past the end.
  char operator[](std::size_t at) { return ends_at(at) ? '\0' : text_[at]; }
  std::string_view between(std::size_t from, std::size_t to) const {
    return text_.substr(from, to - from);
  }
  bool needs_more() const { return saw_end_ && !is_complete_; }

  std::size_t after_space(std::size_t at);
  /// The first quote from `at` on that has no backslash, or else the end.
  std::size_t next_quote(std::size_t at);
  /// Whether `"key":` stands here, with a key that events, or trace headers, are known to have.
  bool has_event_key(std::size_t at);
  bool has_header_key(std::size_t at);
  /// Whether an event seems to start here, and not an object within one.
  bool starts_event(std::size_t at);

 private:
  std::string_view short_key(std::size_t at);

  std::string_view text_;
  bool is_complete_;
  bool saw_end_ = false;
};

/// The last place that looks like the start of an event after another, or npos. It is a guess: the
/// same bytes can occur within an event.
std::size_t last_likely_event_start(std::string_view text);

}  // namespace weft::readers
