#include "profiler/bench/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "weft/half.h"

namespace weft::bench {
namespace {

constexpr int kEveryRank = -1;

// Every whole number up to this fits the type, with room for sums in float32.
std::int64_t exact_limit(DType dtype) {
  if (is_float8(dtype)) return dtype == DType::kFloat8E4M3 ? 16 : 8;
  if (size_of(dtype) == 1) return 127;
  if (dtype == DType::kBFloat16) return 256;
  return dtype == DType::kFloat16 ? 2048 : 65536;
}

// From 0 to bound - 1.
std::int64_t draw(std::uint64_t seed, int rank, std::uint64_t index, std::int64_t bound) {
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
  return visit_dtype(buffer.dtype, [&](auto zero) {
    const auto* elements = static_cast<const decltype(zero)*>(buffer.data);
    std::int64_t wrong = 0;
    for (std::size_t i = 0; i < buffer.count; ++i) {
      if (element_cast<double>(elements[i]) != static_cast<double>(expected(i))) ++wrong;
    }
    return wrong;
  });
}

std::int64_t combine(ReduceOp op, std::int64_t left, std::int64_t right) {
  if (op == ReduceOp::kProd) return left * right;
  if (op == ReduceOp::kMin) return std::min(left, right);
  return op == ReduceOp::kMax ? std::max(left, right) : left + right;
}

}  // namespace

void spoil(Buffer buffer) {
  // A NaN, or an integer beyond exact_limit().
  if (buffer.count > 0)
    std::memset(buffer.data, is_floating(buffer.dtype) ? 0xFF : 0x80, buffer.bytes());
}

Pattern::Pattern(DType dtype, int ranks, std::optional<ReduceOp> op, std::uint64_t seed)
    : ranks_(ranks),
      op_(op),
      seed_(seed),
      signed_(dtype != DType::kUInt8),
      limit_(exact_limit(dtype) / (op == ReduceOp::kSum || op == ReduceOp::kAvg ? ranks : 1)) {}

std::int64_t Pattern::input(int rank, std::uint64_t index) const {
  if (op_ == ReduceOp::kProd) {
    // Three ranks in a row hold a factor each, and the others only a sign.
    constexpr std::array kFactors = {2, 3, 5, 1};
    const std::int64_t place = (rank + draw(seed_, kEveryRank, index, ranks_)) % ranks_;
    const std::int64_t sign = signed_ ? 1 - 2 * draw(seed_, rank, index, 2) : 1;
    return sign * kFactors.at(std::min<std::int64_t>(place, 3));
  }
  if (op_ == ReduceOp::kAvg) {
    // Each rank adds an offset that its neighbour takes away, so the sum divides evenly.
    const std::int64_t third = std::max<std::int64_t>(limit_ / 3, 1);
    return third + draw(seed_, kEveryRank, index, third) + draw(seed_, rank, index, third + 1) -
           draw(seed_, (rank + 1) % ranks_, index, third + 1);
  }
  const std::int64_t least = signed_ ? -limit_ : 0;
  return least + draw(seed_, rank, index, limit_ - least + 1);
}

std::int64_t Pattern::reduced(std::uint64_t index) const {
  const ReduceOp op = op_.value_or(ReduceOp::kSum);
  std::int64_t result = input(0, index);
  for (int rank = 1; rank < ranks_; ++rank) result = combine(op, result, input(rank, index));
  return op == ReduceOp::kAvg ? result / ranks_ : result;
}

void Pattern::fill(Buffer buffer, int rank, std::size_t first) const {
  write_elements(buffer, [&](std::size_t i) { return input(rank, first + i); });
}

std::int64_t Pattern::wrong_in_copy(ConstBuffer buffer, int rank, std::size_t first) const {
  return count_differences(buffer, [&](std::size_t i) { return input(rank, first + i); });
}

std::int64_t Pattern::wrong_in_reduction(ConstBuffer buffer, std::size_t first) const {
  return count_differences(buffer, [&](std::size_t i) { return reduced(first + i); });
}

GemmPattern::GemmPattern(DType dtype, GemmShape shape, int ranks, std::optional<ReduceOp> op,
                         std::uint64_t seed)
    : shape_(shape), ranks_(ranks), op_(op), seed_(seed) {
  const std::int64_t per_product = exact_limit(product_dtype(dtype)) / (op ? ranks : 1);
  terms_per_column_ = std::min((shape.k + shape.n - 1) / shape.n, per_product);
  limit_ = std::min(per_product / terms_per_column_, exact_limit(dtype));
}

std::int64_t GemmPattern::a_element(int rank, std::uint64_t index) const {
  return draw(seed_, op_ ? rank : kEveryRank, index, 2 * limit_ + 1) - limit_;
}

std::vector<GemmPattern::Term> GemmPattern::b_terms(int rank) const {
  // A diagonal that wraps round, and starts at another row on each rank.
  std::vector<Term> terms(std::min(std::max(shape_.k, shape_.n), terms_per_column_ * shape_.n));
  const std::int64_t size = b_scale();
  for (std::int64_t i = 0; i < std::ssize(terms); ++i) {
    terms[i] = {(i + rank) % shape_.k, i % shape_.n, draw(~seed_, rank, i, 2) == 0 ? size : -size};
  }
  return terms;
}

void GemmPattern::fill_a(Buffer a, int rank) const {
  write_elements(a, [&](std::size_t i) { return a_element(rank, i); });
}

void GemmPattern::fill_b(Buffer b, int rank) const {
  std::memset(b.data, 0, b.bytes());
  for (const Term& term : b_terms(rank)) {
    const std::int64_t at =
        is_float8(b.dtype) ? term.column * shape_.k + term.row : term.row * shape_.n + term.column;
    const std::int64_t scale = is_float8(b.dtype) ? b_scale() : 1;
    write_elements(b.slice(at, 1), [&](std::size_t /*i*/) { return term.value / scale; });
  }
}

std::int64_t GemmPattern::wrong_in_rows(ConstBuffer rows, int rank, std::int64_t first_row) const {
  std::vector<std::int64_t> expected(rows.count);
  const std::int64_t row_count = std::ssize(expected) / shape_.n;
  for (int source = 0; source < ranks_; ++source) {
    if (!op_ && source != rank) continue;
    const std::vector<Term> terms = b_terms(source);
    for (std::int64_t row = 0; row < row_count; ++row) {
      for (const Term& term : terms) {
        expected[row * shape_.n + term.column] +=
            a_element(source, (first_row + row) * shape_.k + term.row) * term.value;
      }
    }
  }
  return count_differences(rows, [&](std::size_t i) { return expected[i] / b_scale(); });
}

void AttentionPattern::fill_queries(Buffer queries, int rank) const {
  // Up to 4, so that some positions weigh far more than others.
  write_elements(queries, [&](std::size_t i) {
    return static_cast<double>(draw(seed_, kQueries, rank * queries.count + i, 65) - 32) / 8;
  });
}

void AttentionPattern::fill_keys(Buffer keys, std::int64_t sequence, std::int64_t first) const {
  fill_cache(keys, kKeys, sequence, first);
}

void AttentionPattern::fill_values(Buffer values, std::int64_t sequence, std::int64_t first) const {
  fill_cache(values, kValues, sequence, first);
}

void AttentionPattern::fill_cache(Buffer buffer, Source source, std::int64_t sequence,
                                  std::int64_t first) const {
  const std::int64_t start =
      (sequence * shape_.context + first) * shape_.kv_heads * shape_.head_dim;
  write_elements(buffer, [&](std::size_t i) {
    return static_cast<double>(draw(seed_, source, start + i, 17) - 8) / 8;
  });
}

// Scores stay within 4 * sqrt(head_dim), so exp() needs no shift in float64.
void AttentionPattern::attend(const double* query, const double* keys, const double* values,
                              double* out) const {
  const std::int64_t dim = shape_.head_dim;
  double total = 0;
  for (std::int64_t position = 0; position < shape_.context; ++position) {
    const std::int64_t at = position * shape_.kv_heads * dim;
    const double weight =
        std::exp(std::inner_product(query, query + dim, keys + at, 0.0) / std::sqrt(dim));
    total += weight;
    for (std::int64_t i = 0; i < dim; ++i) out[i] += weight * values[at + i];
  }
  for (std::int64_t i = 0; i < dim && total > 0; ++i) out[i] /= total;
}

std::int64_t AttentionPattern::wrong_in_output(ConstBuffer out, int rank) const {
  std::vector<double> queries(out.count);
  std::vector<double> expected(out.count);
  std::vector<double> keys(shape_.context * shape_.kv_heads * shape_.head_dim);
  std::vector<double> values(keys.size());
  fill_queries(queries, rank);
  for (std::int64_t token = 0; token < shape_.tokens; ++token) {
    fill_keys(keys, rank * shape_.tokens + token, 0);
    fill_values(values, rank * shape_.tokens + token, 0);
    for (std::int64_t head = 0; head < shape_.heads; ++head) {
      const std::int64_t row = (token * shape_.heads + head) * shape_.head_dim;
      const std::int64_t kv = head / (shape_.heads / shape_.kv_heads) * shape_.head_dim;
      attend(&queries[row], &keys[kv], &values[kv], &expected[row]);
    }
  }
  const double ulp_of_16_bits = out.dtype == DType::kBFloat16 ? 0x1p-7 : 0x1p-10;
  const double ulp = size_of(out.dtype) == 2 ? ulp_of_16_bits : 0x1p-23;
  return visit_dtype(out.dtype, [&](auto zero) {
    const auto* elements = static_cast<const decltype(zero)*>(out.data);
    std::int64_t right = 0;
    for (std::size_t i = 0; i < out.count; ++i) {
      const double error = std::abs(element_cast<double>(elements[i]) - expected[i]);
      if (error <= 2e-5 + ulp * std::abs(expected[i])) ++right;
    }
    return std::ssize(expected) - right;
  });
}

}  // namespace weft::bench
