#include "profiler/import/json/decimal.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

namespace weft::readers {
namespace {

// Beyond any run of digits that a file can hold, so capping an exponent here changes no result.
constexpr std::int64_t kMaxExponent = std::int64_t{1} << 40;

struct Decimal {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::int64_t exponent = 0;
};

bool take_letter(std::string_view& text, char letter) {
  if (!text.starts_with(letter)) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits(text.data(), count);
  text.remove_prefix(count);
  return digits;
}

bool split_decimal(std::string_view text, Decimal& number) {
  number.negative = take_letter(text, '-');
  number.whole = take_digits(text);
  if (number.whole.empty() || (number.whole.size() > 1 && number.whole[0] == '0')) return false;
  if (text.empty()) return true;
  if (take_letter(text, '.')) {
    number.fraction = take_digits(text);
    if (number.fraction.empty()) return false;
  }
  if (take_letter(text, 'e') || take_letter(text, 'E')) {
    const bool shrinks = !take_letter(text, '+') && take_letter(text, '-');
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return false;
    for (const char digit : digits) {
      number.exponent = std::min(number.exponent * 10 + (digit - '0'), kMaxExponent);
    }
    if (shrinks) number.exponent = -number.exponent;
  }
  return text.empty();
}

/// The usual number, "123" or "123.456" of at most 19 digits, read in one pass.
struct PlainDecimal {
  std::uint64_t digits = 0;
  int decimals = 0;
};

/// Epoch times start with that many. Nothing if `text` does not.
inline std::optional<std::uint64_t> first_eight_digits(std::string_view text) {
  std::uint64_t word = 0;
  if (std::endian::native != std::endian::little || text.size() < sizeof word) return std::nullopt;
  std::memcpy(&word, text.data(), sizeof word);
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  word ^= kEachByte * '0';
  if (((word | (word + kEachByte * (0x80 - 10))) & kEachByte * 0x80) != 0) return std::nullopt;
  // Neighbours are joined: digits to pairs, those to fours, and those to the number.
  word = (word * 10 + (word >> 8U)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16U)) & 0x0000FFFF0000FFFF;
  return (word * 10000 + (word >> 32U)) & 0xFFFFFFFF;
}

inline bool read_plain_decimal(std::string_view text, PlainDecimal& number) {
  constexpr std::size_t kMaxDigits = std::numeric_limits<std::uint64_t>::digits10;
  std::size_t point = 0;
  const std::optional<std::uint64_t> first = first_eight_digits(text);
  number.digits = first.value_or(0);
  for (std::size_t at = first ? 8 : 0; at < text.size(); ++at) {
    const auto digit = static_cast<unsigned>(text[at] - '0');
    if (digit <= 9) {
      number.digits = number.digits * 10 + digit;
    } else if (text[at] == '.' && point == 0 && at > 0 && at + 1 < text.size()) {
      point = at;
    } else {
      return false;
    }
  }
  if (text.empty() || (text[0] == '0' && text.size() > 1 && point != 1)) return false;
  if (text.size() > kMaxDigits + (point == 0 ? 0 : 1)) return false;
  number.decimals = point == 0 ? 0 : static_cast<int>(text.size() - point - 1);
  return true;
}

}  // namespace

bool is_json_number(std::string_view text) {
  if (PlainDecimal plain; read_plain_decimal(text, plain)) return true;
  Decimal number;
  return split_decimal(text, number);
}

std::optional<std::int64_t> scaled_integer(std::string_view text, int shift) {
  constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();
  if (PlainDecimal plain; read_plain_decimal(text, plain) && plain.decimals <= shift) {
    for (; plain.decimals < shift && plain.digits <= kLargest / 10; ++plain.decimals) {
      plain.digits *= 10;
    }
    if (plain.decimals < shift || plain.digits > kLargest) return std::nullopt;
    return static_cast<std::int64_t>(plain.digits);
  }
  Decimal number;
  if (!split_decimal(text, number)) return std::nullopt;

  const std::int64_t whole_digits = std::ssize(number.whole);
  const std::int64_t all_digits = whole_digits + std::ssize(number.fraction);
  const auto digit_at = [&](std::int64_t place) {
    if (place >= all_digits) return 0;
    return (place < whole_digits ? number.whole[place] : number.fraction[place - whole_digits]) -
           '0';
  };

  const std::int64_t kept_digits = whole_digits + number.exponent + shift;
  std::uint64_t value = 0;
  for (std::int64_t place = 0; place < kept_digits; ++place) {
    if (value > kLargest / 10) return std::nullopt;
    if (value == 0 && place >= all_digits) break;
    value = value * 10 + digit_at(place);
  }
  if (kept_digits >= 0 && digit_at(kept_digits) >= 5) ++value;
  if (value > kLargest) return std::nullopt;
  const auto magnitude = static_cast<std::int64_t>(value);
  return number.negative ? -magnitude : magnitude;
}

}  // namespace weft::readers
