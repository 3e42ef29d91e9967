#include "profiler/import/json/repair.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "profiler/import/input_error.h"
#include "profiler/import/json/decimal.h"
#include "storage/model/text.h"

// The hard part is where a string with unescaped quotes ends. A quote can end it only if what
// follows fits the brackets that are open. Where several fit, the text between decides: Python
// source and printed dicts, which is what such strings hold, pair their brackets and quotes.
namespace weft::readers {
namespace {

// How far to look for a better end of a string once one fits.
constexpr std::size_t kStringLookaheadBytes = 16 << 10;
// How far to look for the end of a key with quotes in it.
constexpr std::size_t kLongestDamagedKey = 256;

std::optional<unsigned> escaped_unit(std::string_view text) {
  unsigned unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  if (std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr != text.data() + 6) return {};
  return unit;
}

/// The length of the escape that `text` starts with; 0 if JSON has none such.
std::size_t escape_bytes(std::string_view text) {
  if (escaped_unit(text)) return 6;
  return text.size() > 1 && std::string_view("\"\\/bfnrt").find(text[1]) != std::string_view::npos
             ? 2
             : 0;
}

bool has_bare_backslash(std::string_view text) {
  for (auto at = text.find('\\'); at != std::string_view::npos; at = text.find('\\')) {
    const std::size_t bytes = escape_bytes(text.substr(at));
    if (bytes == 0) return true;
    text.remove_prefix(at + bytes);
  }
  return false;
}

bool is_not_a_number(std::string_view word) {
  if (word.starts_with('-')) word.remove_prefix(1);
  return word == "NaN" || word == "nan" || word == "Infinity" || word == "inf";
}

class Repairer {
 public:
  Repairer(PartialText& text, std::size_t at, ValueRole role, std::uint64_t offset)
      : text_(&text), at_(at), role_(role), offset_(offset + at) {}

  std::optional<RepairedValue> run() && {
    if (!read_value()) return std::nullopt;
    result_.end = at_;
    return std::move(result_);
  }

 private:
  char letter(std::size_t at) const { return (*text_)[at]; }
  char next_letter() { return letter(at_ = text_->after_space(at_)); }
  void put(std::string_view json) { result_.json += json; }
  void mend(const char* damage) {
    if (result_.damage == nullptr) result_.damage = damage;
  }

  bool read_value() {
    const char first = next_letter();
    if (first == '{' || first == '[') return read_container(first);
    return first == '"' ? read_string() : read_word();
  }

  bool read_container(char opener) {
    if (std::ssize(closers_) >= kMaxJsonDepth) {
      throw_past_limit(offset_, fmt::format("nests over {} deep", kMaxJsonDepth));
    }
    const char closer = opener == '{' ? '}' : ']';
    closers_ += closer;
    result_.json += opener;
    ++at_;
    for (bool is_first = true;; is_first = false) {
      const std::size_t last_end = at_;
      std::size_t commas = 0;
      for (; next_letter() == ','; ++at_) ++commas;
      if (letter(at_) == closer) {
        if (commas > 0) mend("a comma too many");
        ++at_;
        break;
      }
      if (opener == '{' && !is_first && is_past_event()) {
        mend("a missing brace");
        at_ = last_end;
        break;
      }
      if (commas != (is_first ? 0 : 1)) mend("a comma too many or too few");
      if (!is_first) put(",");
      if ((opener == '{' && !read_key()) || !read_value()) return false;
    }
    closers_.pop_back();
    result_.json += closer;
    return true;
  }

  /// Whether the next event, or the end of the list, is here already.
  bool is_past_event() const {
    if (role_ != ValueRole::kEvent) return false;
    if (letter(at_) != ']') return text_->starts_event(at_);
    const std::size_t next = text_->after_space(at_ + 1);
    const std::size_t after = text_->after_space(next + 1);
    if (letter(next) == ',') return text_->has_header_key(after);
    return text_->ends_at(next) || (letter(next) == '}' && text_->ends_at(after));
  }

  bool read_key() {
    if (letter(at_) != '"') return false;
    std::size_t end = text_->next_quote(at_ + 1);
    const bool is_whole = has_colon_after(end);
    while (!has_colon_after(end)) {
      const char next = letter(text_->after_space(end + 1));
      if (next == ',' || next == '}') break;
      if (text_->ends_at(end) || end - at_ > kLongestDamagedKey) return false;
      end = text_->next_quote(end + 1);
    }
    const std::string_view key = text_->between(at_ + 1, end);
    if (!is_whole && key.find_first_of("{\n") != std::string_view::npos) return false;
    put_string(key);
    put(":");
    at_ = end + 1;
    if (next_letter() == ':') ++at_;
    return true;
  }

  bool has_colon_after(std::size_t quote) const {
    return letter(text_->after_space(quote + 1)) == ':';
  }

  /// A number, a literal, or whatever a writer printed in place of one.
  bool read_word() {
    constexpr std::string_view kEnds = ",]}\n\r\"";
    const std::size_t start = at_;
    for (; kEnds.find(letter(at_)) == std::string_view::npos; ++at_) {
      if (letter(at_) == '\0' || letter(at_) == '{' || letter(at_) == ':') return false;
    }
    const std::string_view word = trim_space_end(text_->between(start, at_));
    if (is_json_number(word) || word == "true" || word == "false" || word == "null") {
      put(word);
    } else if (word.empty()) {
      if (closers_.ends_with(']')) return false;
      mend("a key without a value");
      put("null");
    } else if (is_not_a_number(word)) {
      mend("NaN or Infinity, which JSON lacks");
      put("null");
    } else {
      mend("text without quotes");
      put_string(word);
    }
    return true;
  }

  bool read_string() {
    const std::size_t first_quote = text_->next_quote(at_ + 1);
    const auto end = can_follow_value(first_quote + 1) && !text_->ends_at(first_quote)
                         ? first_quote
                         : find_damaged_end(first_quote);
    if (!end) return false;
    put_string(text_->between(at_ + 1, *end));
    at_ = *end + 1;
    return true;
  }

  std::optional<std::size_t> find_damaged_end(std::size_t first_quote) const {
    std::optional<std::size_t> fitting;
    std::optional<std::size_t> before_known_key;
    std::ptrdiff_t open_brackets = 0;
    std::size_t quotes = 0;
    std::size_t at = at_ + 1;
    for (; !text_->ends_at(at) && !text_->starts_event(at); ++at) {
      if (fitting && at > *fitting + kStringLookaheadBytes) break;
      const char next = letter(at);
      if (next == '{' || next == '[' || next == '(') ++open_brackets;
      if (next == '}' || next == ']' || next == ')') --open_brackets;
      if (next != '"') continue;
      if (can_follow_value(at + 1)) {
        const bool is_known = has_known_key_after(at + 1);
        if (open_brackets == 0 && (is_known || quotes % 2 == 0)) return at;
        if (!fitting) fitting = at;
        if (is_known && !before_known_key) before_known_key = at;
      }
      ++quotes;
    }
    if (fitting) return before_known_key ? before_known_key : fitting;
    return first_quote < at ? std::optional(first_quote) : std::nullopt;
  }

  bool has_known_key_after(std::size_t at) const {
    at = text_->after_space(at);
    if (letter(at) != ',') return false;
    at = text_->after_space(at + 1);
    return role_ == ValueRole::kHeader ? text_->has_header_key(at)
                                       : closers_.size() == 1 && text_->has_event_key(at);
  }

  /// Whether the text here goes on as it should after a value in the open brackets.
  bool can_follow_value(std::size_t at) const {
    std::string_view open = closers_;
    at = text_->after_space(at);
    for (; !open.empty() && letter(at) == open.back(); open.remove_suffix(1)) {
      at = text_->after_space(at + 1);
    }
    if (text_->ends_at(at)) return true;
    const bool is_after_event = open.empty() && role_ == ValueRole::kEvent;
    if (letter(at) != ',') {
      return is_after_event ? letter(at) == ']' || text_->starts_event(at)
                            : open.empty() && letter(at) == '}';
    }
    at = text_->after_space(at + 1);
    if (text_->ends_at(at) || open.ends_with(']')) return true;
    if (is_after_event) return letter(at) == '{' || letter(at) == ']';
    if (letter(at) == '"') return has_colon_after(text_->next_quote(at + 1));
    return letter(at) == '}' || text_->starts_event(at);
  }

  void put_string(std::string_view raw) {
    const std::size_t start = result_.json.size();
    std::string valid;
    if (std::any_of(raw.begin(), raw.end(), [](char byte) { return (byte & 0x80) != 0; })) {
      valid = model::valid_utf8(raw);
      if (valid != raw) mend("invalid UTF-8");
      raw = valid;
    }
    // Where one backslash is bare, all are: the \n of C:\Users\name is no line break.
    const bool is_path = has_bare_backslash(raw);
    put("\"");
    while (!raw.empty()) raw.remove_prefix(put_letter(raw, is_path));
    put("\"");
    if (result_.json.size() - start > kMaxJsonStringBytes) {
      throw_past_limit(offset_, "holds a string over " + model::format_bytes(kMaxJsonStringBytes));
    }
  }

  /// Returns the bytes taken.
  std::size_t put_letter(std::string_view raw, bool is_path) {
    const auto byte = static_cast<unsigned char>(raw[0]);
    if (byte == '\\' && !is_path) return put_escape(raw);
    if (byte == '\\' || byte == '"') {
      mend(byte == '"' ? "an unescaped quote" : "an unescaped backslash");
      result_.json += '\\';
    } else if (byte < ' ') {
      mend("a raw control byte");
      put(fmt::format("\\u{:04x}", byte));
      return 1;
    }
    result_.json += raw[0];
    return 1;
  }

  std::size_t put_escape(std::string_view raw) {
    constexpr unsigned kHalfMask = 0xFC00;
    std::size_t bytes = escape_bytes(raw);
    const unsigned half = escaped_unit(raw).value_or(0) & kHalfMask;
    if (half == 0xD800 && (escaped_unit(raw.substr(bytes)).value_or(0) & kHalfMask) == 0xDC00) {
      bytes *= 2;
    } else if (half == 0xD800 || half == 0xDC00) {
      mend("half of a surrogate pair");
      put("\\ufffd");
      return bytes;
    }
    put(raw.substr(0, bytes));
    return bytes;
  }

  PartialText* text_;
  std::size_t at_;
  ValueRole role_;
  std::uint64_t offset_;
  std::string closers_;  // Of the open containers, innermost last.
  RepairedValue result_;
};

}  // namespace

std::optional<RepairedValue> repair_value(PartialText& text, std::size_t at, ValueRole role,
                                          std::uint64_t offset) {
  return Repairer(text, at, role, offset).run();
}

}  // namespace weft::readers
