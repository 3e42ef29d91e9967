#pragma once

#include "profiler/bench/settings.h"
#include "profiler/job/patterns.h"

/// Inputs of the fused ops and of pass-Q, whose results each rank can work out alone.
namespace weft::bench {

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
  enum Source : std::uint8_t { kQueries, kKeys, kValues };

  AttentionPattern(const AttentionShape& shape, std::uint64_t seed) : shape_(shape), seed_(seed) {}

  void fill_queries(Buffer queries, int rank) const;
  /// The keys or the values of whole positions of one sequence, from `first`.
  void fill_cache(Buffer buffer, Source source, std::int64_t sequence, std::int64_t first) const;
  /// Counts the elements that are further from attention over the whole cache, in float64, than
  /// 2e-5 and one unit in the last place of their type.
  std::int64_t wrong_in_output(ConstBuffer out, int rank) const;

 private:
  void attend(const double* query, const double* keys, const double* values, double* out) const;

  AttentionShape shape_;
  std::uint64_t seed_;
};

}  // namespace weft::bench
