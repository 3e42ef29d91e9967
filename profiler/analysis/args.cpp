#include "profiler/analysis/args.h"

#include <simdjson.h>

#include <charconv>
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

constexpr std::int64_t kLargestCount = std::int64_t{1} << 56;

std::string_view without_padding(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

bool read_as_text(simdjson::ondemand::value value, std::string_view& text) {
  simdjson::ondemand::json_type type{};
  if (value.type().get(type) != simdjson::SUCCESS) return false;
  if (type == simdjson::ondemand::json_type::string) {
    return value.get_string().get(text) == simdjson::SUCCESS;
  }
  return simdjson::to_json_string(value).get(text) == simdjson::SUCCESS;
}

}  // namespace

Fields::Fields(std::string_view json) {
  if (!json.starts_with('{') && !json.starts_with('[')) return;
  thread_local simdjson::ondemand::parser parser;
  thread_local std::string padded;
  padded.assign(json).append(simdjson::SIMDJSON_PADDING, ' ');
  simdjson::ondemand::document document;
  if (parser.iterate(padded.data(), json.size(), padded.size()).get(document) != simdjson::SUCCESS)
    return;
  fields_.reserve(16);
  simdjson::ondemand::value value;
  std::string_view key;
  std::string_view text;
  if (json.starts_with('[')) {
    simdjson::ondemand::array array;
    if (document.get_array().get(array) != simdjson::SUCCESS) return;
    for (auto item : array) {
      if (item.get(value) != simdjson::SUCCESS || !read_as_text(value, text)) return;
      fields_.emplace_back(key, text);
    }
    return;
  }
  simdjson::ondemand::object object;
  if (document.get_object().get(object) != simdjson::SUCCESS) return;
  for (auto member : object) {
    if (member.unescaped_key().get(key) != simdjson::SUCCESS) return;
    if (member.value().get(value) != simdjson::SUCCESS || !read_as_text(value, text)) return;
    fields_.emplace_back(key, text);
  }
}

std::string_view Fields::item(std::size_t index) const {
  return index < fields_.size() ? fields_[index].second : std::string_view();
}

std::string_view Fields::text(std::string_view key) const {
  for (const auto& field : fields_) {
    if (field.first == key) return field.second;
  }
  return {};
}

std::optional<std::int64_t> Fields::count(std::string_view key) const {
  return parse_count(text(key));
}

std::optional<std::int64_t> parse_count(std::string_view text) {
  text = without_padding(text);
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  if (count < 0 || count > kLargestCount) return std::nullopt;
  return count;
}

std::vector<std::int64_t> parse_counts(std::string_view text) {
  text = without_padding(text);
  if (!text.starts_with('[') || !text.ends_with(']')) return {};
  std::vector<std::int64_t> counts;
  for (std::size_t start = 1; start < text.size();) {
    const std::size_t end = text.find_first_of(",]", start);
    const auto count = parse_count(text.substr(start, end - start));
    if (!count) return {};
    counts.push_back(*count);
    start = end + 1;
  }
  return counts;
}

std::optional<std::int64_t> count_product(std::optional<std::int64_t> a,
                                          std::optional<std::int64_t> b) {
  if (!a || !b || (*b != 0 && *a > kLargestCount / *b)) return std::nullopt;
  return *a * *b;
}

std::optional<std::int64_t> count_sum(std::optional<std::int64_t> a,
                                      std::optional<std::int64_t> b) {
  if (!a || !b || *a > kLargestCount - *b) return std::nullopt;
  return *a + *b;
}

std::string_view arg_text(std::string_view args, std::string_view quoted_key) {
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

ArgList list_args(const model::Events& events, model::EventId event) {
  using model::printable;
  std::string line;
  try {
    line = model::ArgsReader(events.args).at(event);
  } catch (const Error& error) {
    return {{"args", printable(error.what())}};
  }
  const Fields fields(line);
  ArgList args;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    args.emplace_back(printable(fields.key(i)), printable(fields.item(i)));
  }
  if (args.empty() && line.find(':') != std::string::npos) return {{"args", printable(line)}};
  return args;
}

}  // namespace weft::analysis
