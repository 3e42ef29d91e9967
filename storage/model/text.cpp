#include "storage/model/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace weft::model {
namespace {

struct Decoded {
  char32_t code_point = 0;
  std::size_t length = 0;  // 0 if the first byte starts no valid sequence.
};

Decoded decode_utf8(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const std::size_t length = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  if (text.size() < length) return {};
  char32_t point = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if ((byte & 0xC0U) != 0x80) return {};
    point = point << 6U | (byte & 0x3FU);
  }
  constexpr std::array<char32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = point >= 0xD800 && point <= 0xDFFF;
  if (point < kSmallest.at(length) || point > 0x10FFFF || surrogate) return {};
  return {point, length};
}

// C0 and C1 controls, the marks that reverse or break a line, and what XML forbids.
bool is_unprintable(char32_t point) {
  return point < 0x20 || (point >= 0x7F && point < 0xA0) || (point >= 0x2028 && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069) || point == 0xFFFE || point == 0xFFFF;
}

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; }

std::string rewrite_utf8(std::string_view text, bool escape_controls) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; })) {
    return std::string(text);
  }
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Decoded next = decode_utf8(text);
    const auto point = static_cast<std::uint32_t>(next.code_point);
    if (next.length == 0) {
      result += "\uFFFD";
    } else if (escape_controls && is_unprintable(point)) {
      result += point < 0x100 ? fmt::format("\\x{:02x}", point) : fmt::format("\\u{:04x}", point);
    } else {
      result += text.substr(0, next.length);
    }
    text.remove_prefix(next.length == 0 ? 1 : next.length);
  }
  return result;
}

}  // namespace

std::string valid_utf8(std::string_view text) { return rewrite_utf8(text, false); }

std::string printable(std::string_view text) { return rewrite_utf8(text, true); }

std::size_t character_count(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

std::string shortened(std::string_view text, std::size_t width) {
  constexpr std::string_view kEllipsis = "...";
  std::string whole = printable(text);
  if (character_count(whole) <= width) return whole;
  std::size_t bytes = 0;
  for (std::size_t kept = 0; bytes < whole.size(); ++bytes) {
    if (starts_character(whole[bytes]) && ++kept + kEllipsis.size() > width) break;
  }
  return whole.substr(0, bytes).append(kEllipsis);
}

std::string csv_cell(std::string_view raw) {
  // Excel holds 32,767 characters in a cell, and starts a new row with the rest, unquoted.
  constexpr std::size_t kMaxCellBytes = 32'000;
  std::string text = printable(raw);
  if (text.empty()) return text;
  if (text.size() > kMaxCellBytes) text = valid_utf8(text.substr(0, kMaxCellBytes)) + "…";
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos && text.find_first_of("=+-@") == first;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string format_duration(std::int64_t ns) {
  if (ns > -1000 && ns < 1000) return fmt::format("{} ns", ns);
  constexpr std::array kUnits = {"us", "ms", "s"};
  double value = static_cast<double>(ns) / 1000;
  std::size_t unit = 0;
  for (; std::abs(value) >= 999.5 && unit + 1 < kUnits.size(); ++unit) value /= 1000;
  const int decimals = std::abs(value) < 9.995 ? 2 : (std::abs(value) < 99.95 ? 1 : 0);
  return fmt::format("{:.{}f} {}", value, decimals, kUnits.at(unit));
}

std::string format_bytes(std::int64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return fmt::format("{:g} {}", std::round(value * 10) / 10, kUnits.at(unit));
}

std::string format_count(std::int64_t count) {
  std::string text = std::to_string(count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace weft::model
