#include "weft/half.h"

#include <doctest/doctest.h>

#include <cmath>

namespace weft {
namespace {

// IEEE 754's definition of a finite positive number with `fraction_bits`.
double value_of(unsigned bits, int fraction_bits, int bias) {
  const int exponent = static_cast<int>(bits >> fraction_bits);
  const unsigned fraction = bits & ((1U << fraction_bits) - 1);
  const unsigned leading = exponent > 0 ? 1U << fraction_bits : 0;
  return std::ldexp(leading + fraction, std::max(exponent, 1) - bias - fraction_bits);
}

template <typename Small>
int count_wrong_finite(int fraction_bits, int bias, unsigned first_too_large) {
  using Bits = decltype(Small::bits);
  constexpr unsigned kSign = 1U << (8 * sizeof(Bits) - 1);
  int wrong = 0;
  for (unsigned bits = 0; bits < first_too_large; ++bits) {
    const double value = value_of(bits, fraction_bits, bias);
    const auto tie = static_cast<float>((value + value_of(bits + 1, fraction_bits, bias)) / 2);
    wrong += to_float(Small{static_cast<Bits>(bits)}) != value;
    wrong += to_float(Small{static_cast<Bits>(bits | kSign)}) != -value;
    wrong += element_cast<Small>(-value).bits != (bits | kSign);
    wrong += element_cast<Small>(std::nextafter(tie, 0.0F)).bits != bits;
    wrong += element_cast<Small>(tie).bits != bits + bits % 2;
    wrong += element_cast<Small>(std::nextafter(tie, INFINITY)).bits != bits + 1;
  }
  return wrong;
}

template <typename Half>
int count_wrong_conversions(int fraction_bits, int bias, unsigned infinity) {
  int wrong = count_wrong_finite<Half>(fraction_bits, bias, infinity);
  wrong += to_float(element_cast<Half>(INFINITY)) != INFINITY;
  wrong += !std::isnan(to_float(element_cast<Half>(std::bit_cast<float>(0x7F800001U))));
  return wrong;
}

TEST_CASE("every 16-bit float converts exactly, and ties round to even") {
  CHECK(count_wrong_conversions<Float16>(10, 15, 0x7C00) == 0);
  CHECK(count_wrong_conversions<BFloat16>(7, 127, 0x7F80) == 0);
}

template <typename Float8>
int count_wrong_float8s(int fraction_bits, int bias, unsigned first_too_large) {
  const int wrong = count_wrong_finite<Float8>(fraction_bits, bias, first_too_large);
  return wrong + !std::isnan(to_float(element_cast<Float8>(NAN)));
}

TEST_CASE("every 8-bit float converts exactly, and ties round to even") {
  CHECK(count_wrong_float8s<Float8E4M3>(3, 7, 0x7F) == 0);
  CHECK(count_wrong_float8s<Float8E5M2>(2, 15, 0x7C) == 0);
  CHECK(std::isnan(to_float(element_cast<Float8E4M3>(1e9))));
  CHECK(to_float(element_cast<Float8E5M2>(1e9)) == INFINITY);
}

}  // namespace
}  // namespace weft
