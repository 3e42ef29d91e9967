#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "weft/dtype.h"

/// Conversions of the small floats, rounding to nearest even. They have no branches, so loops over
/// them vectorise.
namespace weft {

constexpr float to_float(BFloat16 value) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(value.bits) << 16U);
}

constexpr BFloat16 to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = bits + 0x7FFFU + ((bits >> 16U) & 1U);
  const bool is_nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
  return {static_cast<std::uint16_t>((is_nan ? bits | 0x400000U : rounded) >> 16U)};
}

constexpr float to_float(Float16 value) {
  const std::uint32_t sign = (value.bits & 0x8000U) << 16U;
  const std::uint32_t magnitude = value.bits & 0x7FFFU;
  const std::uint32_t normal =
      (magnitude << 13U) + (magnitude >= 0x7C00U ? 224U << 23U : 112U << 23U);
  const auto subnormal = std::bit_cast<std::uint32_t>(
      static_cast<float>(static_cast<std::int32_t>(magnitude)) * 0x1p-24F);
  return std::bit_cast<float>(sign | (magnitude < 0x400U ? subnormal : normal));
}

constexpr Float16 to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  const std::uint32_t normal = (magnitude - (112U << 23U) + 0xFFFU + ((bits >> 13U) & 1U)) >> 13U;
  // The floats from 0.5 to 1 are 2^-24 apart, as subnormal halves are: adding does the rounding.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
  const std::uint32_t finite = magnitude < (113U << 23U) ? subnormal : normal;
  const std::uint32_t beyond = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
  const std::uint32_t result = magnitude >= (143U << 23U) ? beyond : finite;
  return {static_cast<std::uint16_t>(result | ((bits >> 16U) & 0x8000U))};
}

constexpr float to_float(Float8E5M2 value) {
  return to_float(Float16{static_cast<std::uint16_t>(value.bits << 8U)});
}

constexpr float to_float(Float8E4M3 value) {
  const unsigned magnitude = value.bits & 0x7FU;
  const unsigned half =
      (value.bits & 0x80U) << 8U | (magnitude == 0x7FU ? 0x7E00U : magnitude << 7U);
  return to_float(Float16{static_cast<std::uint16_t>(half)}) * 256;
}

/// What is too large becomes infinite, or a NaN in the type that has no infinity.
template <typename Float8>
constexpr Float8 to_float8(float value) {
  constexpr bool kIsE4M3 = std::is_same_v<Float8, Float8E4M3>;
  constexpr std::uint32_t kLostBits = kIsE4M3 ? 20 : 21;
  constexpr std::uint32_t kBiasChange = (kIsE4M3 ? 120U : 112U) << 23U;
  constexpr std::uint32_t kTooLarge = kIsE4M3 ? 0x7F : 0x7C;
  // The floats from this one on are as far apart as the subnormals.
  constexpr std::uint32_t kCoarse = kBiasChange + ((kLostBits + 1) << 23U);
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  const std::uint32_t half_step = (1U << (kLostBits - 1)) - 1 + ((bits >> kLostBits) & 1U);
  const std::uint32_t normal = (magnitude - kBiasChange + half_step) >> kLostBits;
  const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) +
                                                               std::bit_cast<float>(kCoarse)) -
                                  kCoarse;
  const std::uint32_t finite = magnitude < kBiasChange + (1U << 23U) ? subnormal : normal;
  const std::uint32_t limited = finite < kTooLarge ? finite : kTooLarge;
  const std::uint32_t result = magnitude > 0x7F800000U ? 0x7FU : limited;
  return {static_cast<std::uint8_t>(result | ((bits >> 24U) & 0x80U))};
}

/// static_cast for element types, the small floats included.
template <typename To, typename From>
constexpr To element_cast(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (!std::is_arithmetic_v<From>) {
    return element_cast<To>(to_float(value));
  } else if constexpr (std::is_same_v<To, Float16>) {
    return to_float16(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else if constexpr (!std::is_arithmetic_v<To>) {
    return to_float8<To>(static_cast<float>(value));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace weft
