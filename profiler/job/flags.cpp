#include "profiler/job/flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "weft/error.h"

namespace weft::job {
namespace {

struct Quantity {
  double number = 0;
  int power = 0;  // Of the prefix: 1 for K, 2 for M, ...
  std::string_view unit;
};

std::optional<Quantity> split_quantity(std::string_view text) {
  Quantity quantity;
  const auto result = std::from_chars(text.begin(), text.end(), quantity.number);
  if (result.ec != std::errc() || !std::isfinite(quantity.number)) return std::nullopt;
  text.remove_prefix(result.ptr - text.begin());
  if (text.starts_with(' ')) text.remove_prefix(1);
  constexpr std::string_view kPrefixes = "kKmMgGtT";
  if (!text.empty() && kPrefixes.find(text.front()) != std::string_view::npos) {
    quantity.power = static_cast<int>(kPrefixes.find(text.front()) / 2) + 1;
    text.remove_prefix(1);
  }
  quantity.unit = text;
  return quantity;
}

// 0 for an unknown unit.
double bytes_per_second(const Quantity& rate) {
  if (rate.unit == "iB/s") return rate.number * std::pow(1024, rate.power);
  const double decimal = rate.number * std::pow(1000, rate.power);
  if (rate.unit == "B/s") return decimal;
  return rate.unit == "bit/s" || rate.unit == "b/s" || rate.unit == "bps" ? decimal / 8 : 0;
}

std::size_t place_of(const Flags& flags, std::string_view name) {
  const auto has_name = [&](const Flag& flag) { return split_at(',', flag.names)[0] == name; };
  return std::ranges::find_if(flags.all, has_name) - flags.all.begin();
}

}  // namespace

bool Flags::has(std::string_view name) const {
  return all.at(place_of(*this, name)).is_on || !text(name).empty();
}

std::string Flags::text(std::string_view name, std::string_view fallback) const {
  const std::string& given = all.at(place_of(*this, name)).text;
  return given.empty() ? std::string(fallback) : given;
}

std::optional<std::int64_t> Flags::count(std::string_view name, std::int64_t least,
                                         std::int64_t most) const {
  return has(name) ? std::optional(parse_count(name, text(name), least, most)) : std::nullopt;
}

std::optional<std::int64_t> Flags::size(std::string_view name) const {
  constexpr double kMostBytes = 0x1p40;  // A sweep's next size must still fit 64 bits.
  const std::string given = text(name);
  if (given.empty()) return std::nullopt;
  const auto size = split_quantity(given);
  const bool has_unit = size && (size->unit.empty() || size->unit == "B" || size->unit == "iB");
  const double bytes = has_unit ? size->number * std::pow(1024, size->power) : -1;
  if (bytes < 0 || bytes > kMostBytes)
    refuse_value(name, given, "a size up to 1T, such as 8 or 4K");
  return static_cast<std::int64_t>(bytes);
}

void Flags::set(std::string_view name, std::string text) {
  all.at(place_of(*this, name)).text = std::move(text);
}

std::vector<std::string> Flags::words() const {
  std::vector<std::string> words = {verb, operand};
  for (const Flag& flag : all) {
    if (flag.is_on || !flag.text.empty()) words.emplace_back(split_at(',', flag.names).back());
    if (!flag.text.empty()) words.push_back(flag.text);
  }
  if (!operand.starts_with('-')) return words;
  words.erase(words.begin() + 1);
  words.insert(words.end(), {"--", operand});
  return words;
}

std::vector<std::string_view> split_at(char separator, std::string_view text) {
  std::vector<std::string_view> items;
  for (std::size_t start = 0; start <= text.size(); start += items.back().size() + 1) {
    items.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return items;
}

void refuse_flags(const std::string& message) { throw Error(ErrorCode::kInvalidArgument, message); }

void refuse_value(std::string_view flag, std::string_view text, std::string_view expected) {
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("{} takes {}, not \"{}\".", flag, expected, text));
}

std::int64_t parse_count(std::string_view flag, std::string_view text, std::int64_t least,
                         std::int64_t most) {
  std::int64_t count = 0;
  const auto result = std::from_chars(text.begin(), text.end(), count);
  if (result.ec != std::errc() || result.ptr != text.end() || count < least || count > most) {
    refuse_value(flag, text, fmt::format("a whole number from {} to {}", least, most));
  }
  return count;
}

double parse_rate(std::string_view flag, std::string_view text) {
  constexpr double kLeastRate = 1e3;  // These two keep to the prefixes that format_rate() has.
  constexpr double kMostRate = 1e14;
  const auto rate = split_quantity(text);
  const double bytes_per_s = rate ? bytes_per_second(*rate) : 0;
  if (bytes_per_s < kLeastRate || bytes_per_s > kMostRate) {
    refuse_value(flag, text, "a rate from 1kB/s to 100TB/s, such as 500MB/s or 10Gbit/s");
  }
  return bytes_per_s;
}

std::string format_rate(double bytes_per_s) {
  constexpr std::string_view kPrefixes = "kMGT";
  const int power = std::clamp(static_cast<int>(std::log10(bytes_per_s)) / 3, 1, 4);
  return fmt::format("{:.4g} {}B/s", bytes_per_s / std::pow(1000, power), kPrefixes[power - 1]);
}

}  // namespace weft::job
