#include "gui/serve/parse/fields.h"

#include <fmt/format.h>

#include <cctype>
#include <charconv>

namespace weft::serve {
namespace {

template <typename Number>
bool read_whole(std::string_view text, Number& number, int base) {
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number, base);
  return error == std::errc() && rest == end;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool is_escape =
        text[0] == '%' && text.size() >= 3 && read_whole(text.substr(1, 2), byte, 16);
    plain += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return plain;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain =
        std::isalnum(byte) != 0 || std::string_view("-._:/,").find(letter) != std::string::npos;
    encoded += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace

Fields parse_fields(std::string_view text) {
  Fields fields;
  for (const std::string_view field : split(text, '&')) {
    const std::size_t equals = field.find('=');
    if (equals == std::string_view::npos) continue;
    fields[percent_decoded(field.substr(0, equals))] = percent_decoded(field.substr(equals + 1));
  }
  return fields;
}

std::string fields_text(const Fields& fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    text += (text.empty() ? "" : "&") + percent_encoded(name) + '=' + percent_encoded(value);
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

std::vector<std::int64_t> parse_numbers(std::string_view text, char separator, std::size_t count,
                                        std::int64_t least, std::int64_t most) {
  std::vector<std::int64_t> numbers;
  for (const std::string_view part : split(text, separator)) {
    std::int64_t& number = numbers.emplace_back();
    if (!read_whole(part, number, 10) || number < least || number > most) return {};
  }
  if (numbers.size() != count) return {};
  return numbers;
}

}  // namespace weft::serve
