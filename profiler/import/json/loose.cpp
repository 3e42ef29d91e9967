#include "profiler/import/json/loose.h"

#include <simdjson.h>

#include <algorithm>
#include <charconv>

#include "profiler/import/input_error.h"

namespace weft::readers {
namespace {

const LooseJson kNoLooseValue;

class LooseParser {
 public:
  explicit LooseParser(std::string_view text) : rest_(text) {}

  LooseJson value(int depth) {
    using Kind = LooseJson::Kind;
    if (!skip_separators() || depth > kMaxJsonDepth) {
      rest_ = {};
      return {.is_whole = false};
    }
    if (rest_[0] == '"') return {.kind = Kind::kText, .text = string()};
    if (rest_[0] == '[') return container(Kind::kList, depth);
    if (rest_[0] == '{') return container(Kind::kObject, depth);
    return {.kind = Kind::kWord,
            .text = std::string(take(rest_.find_first_of(" \t\r\n,:[]{}\"", 1)))};
  }

 private:
  std::string_view take(std::size_t bytes) {
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip_separators() {
    take(rest_.find_first_not_of(" \t\r\n,:"));
    return !rest_.empty();
  }

  /// One whose escapes are damaged stays as it is written.
  std::string string() {
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    const std::string_view quoted = take(end + 1);
    std::string_view text = quoted.substr(1, end - 1);
    if (text.find('\\') == std::string_view::npos) return std::string(text);
    thread_local simdjson::dom::parser parser;
    std::string_view unescaped;
    const bool is_valid =
        parser.parse(quoted.data(), quoted.size()).get(unescaped) == simdjson::SUCCESS;
    return std::string(is_valid ? unescaped : text);
  }

  LooseJson container(LooseJson::Kind kind, int depth) {
    LooseJson result{.kind = kind, .is_whole = false};
    take(1);
    while (skip_separators()) {
      if (rest_[0] == ']' || rest_[0] == '}') {
        result.is_whole = (take(1) == "]") == result.is_list();
        if (!result.is_whole) rest_ = {};
        break;
      }
      std::string key = result.is_list() ? std::string() : value(depth + 1).text;
      result.items.push_back(value(depth + 1));
      result.items.back().key = std::move(key);
    }
    return result;
  }

  std::string_view rest_;
};

}  // namespace

const LooseJson& LooseJson::item(std::size_t index) const {
  return is_list() && index < items.size() ? items[index] : kNoLooseValue;
}

const LooseJson& LooseJson::member(std::string_view name) const {
  const auto found = std::find_if(items.begin(), items.end(),
                                  [&](const LooseJson& one) { return one.key == name; });
  return found == items.end() ? kNoLooseValue : *found;
}

std::optional<std::int64_t> LooseJson::integer() const {
  std::int64_t number = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (kind != Kind::kWord || error != std::errc()) return std::nullopt;
  // Tools that rewrite JSON can leave 4 as 4.0.
  const std::string_view fraction(end, last - end);
  return fraction.empty() || fraction == ".0" ? std::optional(number) : std::nullopt;
}

LooseJson parse_loose_json(std::string_view text) { return LooseParser(text).value(0); }

}  // namespace weft::readers
