#pragma once

#include <cstdint>
#include <optional>

#include "weft/buffer.h"
#include "weft/half.h"

/// Inputs whose results each rank can work out alone. They are pseudo-random whole numbers, small
/// enough that nothing is ever rounded, so checks are exact and use none of weft's kernels.
namespace weft::job {

/// For draw(), where all ranks must get the same.
inline constexpr int kEveryRank = -1;

/// Every whole number up to this fits the type, with room for sums in float32.
std::int64_t exact_limit(DType dtype);

/// From 0 to bound - 1.
inline std::int64_t draw(std::uint64_t seed, int rank, std::uint64_t index, std::int64_t bound) {
  std::uint64_t bits = index + (seed << 50U) + (static_cast<std::uint64_t>(rank + 1) << 42U);
  for (const std::uint64_t odd : {0x9E3779B97F4A7C15U, 0xD6E8FEB86659FD93U}) {
    bits = (bits ^ (bits >> 32U)) * odd;
  }
  return static_cast<std::int64_t>(((bits >> 32U) * static_cast<std::uint64_t>(bound)) >> 32U);
}

template <typename Value>
void write_elements(Buffer buffer, Value value) {
  visit_any_dtype(buffer.dtype, [&](auto zero) {
    using Element = decltype(zero);
    auto* elements = static_cast<Element*>(buffer.data);
    for (std::size_t i = 0; i < buffer.count; ++i) elements[i] = element_cast<Element>(value(i));
  });
}

template <typename Value>
std::int64_t count_differences(ConstBuffer buffer, Value expected) {
  return visit_any_dtype(buffer.dtype, [&](auto zero) {
    const auto* elements = static_cast<const decltype(zero)*>(buffer.data);
    std::int64_t wrong = 0;
    for (std::size_t i = 0; i < buffer.count; ++i) {
      if (element_cast<double>(elements[i]) != static_cast<double>(expected(i))) ++wrong;
    }
    return wrong;
  });
}

/// Fills the buffer with a value that no pattern gives.
void spoil(Buffer buffer);

/// An endless input for each of up to 127 ranks. `first` is the index of a buffer's first element.
class Pattern {
 public:
  /// `op` is how the inputs will be reduced, if at all. Another seed gives other values.
  Pattern(DType dtype, int ranks, std::optional<ReduceOp> op, std::uint64_t seed);

  void fill(Buffer buffer, int rank, std::size_t first = 0) const;
  /// Counts the elements that differ from `rank`'s input.
  std::int64_t wrong_in_copy(ConstBuffer buffer, int rank, std::size_t first = 0) const;
  /// Counts the elements that differ from the reduction of all ranks' inputs.
  std::int64_t wrong_in_reduction(ConstBuffer buffer, std::size_t first = 0) const;

 private:
  std::int64_t input(int rank, std::uint64_t index) const;
  std::int64_t reduced(std::uint64_t index) const;

  int ranks_;
  std::optional<ReduceOp> op_;
  std::uint64_t seed_;
  bool signed_;
  std::int64_t limit_;
};

}  // namespace weft::job
