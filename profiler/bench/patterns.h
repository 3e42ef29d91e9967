#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profiler/bench/settings.h"
#include "weft/buffer.h"

/// Inputs whose results each rank can work out alone. They are pseudo-random whole numbers, small
/// enough that nothing is ever rounded, so checks are exact and use none of weft's kernels.
namespace weft::bench {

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

constexpr DType product_dtype(DType input) { return is_float8(input) ? DType::kBFloat16 : input; }

/// An A and a B for each rank. B is mostly zeros, which a GEMM multiplies like any other number, so
/// a product is checked in m * max(n, k) steps. Yet every element of A counts towards it, unless
/// k / n is so large that the type could not hold the sum.
class GemmPattern {
 public:
  /// `op` (kSum or kAvg) is how the ranks' products will be reduced. Without one they share one A.
  GemmPattern(DType dtype, GemmShape shape, int ranks, std::optional<ReduceOp> op,
              std::uint64_t seed);

  void fill_a(Buffer a, int rank) const;
  /// In 8-bit floats B is transposed, and stands for its values times b_scale().
  void fill_b(Buffer b, int rank) const;
  /// The size of B's elements, chosen so that an average is whole.
  int b_scale() const { return op_ == ReduceOp::kAvg ? ranks_ : 1; }
  /// Counts the wrong elements in whole rows of `rank`'s product, or of the reduction.
  std::int64_t wrong_in_rows(ConstBuffer rows, int rank, std::int64_t first_row) const;

 private:
  struct Term {
    std::int64_t row = 0;
    std::int64_t column = 0;
    std::int64_t value = 0;
  };

  std::int64_t a_element(int rank, std::uint64_t index) const;
  /// The elements of B that are not zero.
  std::vector<Term> b_terms(int rank) const;

  GemmShape shape_;
  int ranks_;
  std::optional<ReduceOp> op_;
  std::uint64_t seed_;
  std::int64_t terms_per_column_;
  std::int64_t limit_;
};

/// Queries, keys and values in eighths, which every floating type holds exactly. Softmax rounds, so
/// this is the one check with a tolerance.
class AttentionPattern {
 public:
  AttentionPattern(const AttentionShape& shape, std::uint64_t seed) : shape_(shape), seed_(seed) {}

  void fill_queries(Buffer queries, int rank) const;
  /// Whole positions of one sequence, from `first`.
  void fill_keys(Buffer keys, std::int64_t sequence, std::int64_t first) const;
  void fill_values(Buffer values, std::int64_t sequence, std::int64_t first) const;
  /// Counts the elements that are further from attention over the whole cache, in float64, than
  /// 2e-5 and one unit in the last place of their type.
  std::int64_t wrong_in_output(ConstBuffer out, int rank) const;

 private:
  enum Source : std::uint8_t { kQueries, kKeys, kValues };

  void fill_cache(Buffer buffer, Source source, std::int64_t sequence, std::int64_t first) const;
  void attend(const double* query, const double* keys, const double* values, double* out) const;

  AttentionShape shape_;
  std::uint64_t seed_;
};

}  // namespace weft::bench
