#include "profiler/bench/workloads/patterns.h"

#include <cmath>
#include <cstring>
#include <numeric>

namespace weft::bench {

GemmPattern::GemmPattern(DType dtype, GemmShape shape, int ranks, std::optional<ReduceOp> op,
                         std::uint64_t seed)
    : shape_(shape), ranks_(ranks), op_(op), seed_(seed) {
  const std::int64_t per_product = job::exact_limit(product_dtype(dtype)) / (op ? ranks : 1);
  terms_per_column_ = std::min((shape.k + shape.n - 1) / shape.n, per_product);
  limit_ = std::min(per_product / terms_per_column_, job::exact_limit(dtype));
}

std::int64_t GemmPattern::a_element(int rank, std::uint64_t index) const {
  return job::draw(seed_, op_ ? rank : job::kEveryRank, index, 2 * limit_ + 1) - limit_;
}

std::vector<GemmPattern::Term> GemmPattern::b_terms(int rank) const {
  // A diagonal that wraps round, and starts at another row on each rank.
  std::vector<Term> terms(std::min(std::max(shape_.k, shape_.n), terms_per_column_ * shape_.n));
  const std::int64_t size = b_scale();
  for (std::int64_t i = 0; i < std::ssize(terms); ++i) {
    terms[i] = {(i + rank) % shape_.k, i % shape_.n,
                job::draw(~seed_, rank, i, 2) == 0 ? size : -size};
  }
  return terms;
}

void GemmPattern::fill_a(Buffer a, int rank) const {
  job::write_elements(a, [&](std::size_t i) { return a_element(rank, i); });
}

void GemmPattern::fill_b(Buffer b, int rank) const {
  std::memset(b.data, 0, b.bytes());
  for (const Term& term : b_terms(rank)) {
    const std::int64_t at =
        is_float8(b.dtype) ? term.column * shape_.k + term.row : term.row * shape_.n + term.column;
    const std::int64_t scale = is_float8(b.dtype) ? b_scale() : 1;
    job::write_elements(b.slice(at, 1), [&](std::size_t /*i*/) { return term.value / scale; });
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
  return job::count_differences(rows, [&](std::size_t i) { return expected[i] / b_scale(); });
}

void AttentionPattern::fill_queries(Buffer queries, int rank) const {
  // Up to 4, so that some positions weigh far more than others.
  job::write_elements(queries, [&](std::size_t i) {
    return static_cast<double>(job::draw(seed_, kQueries, rank * queries.count + i, 65) - 32) / 8;
  });
}

void AttentionPattern::fill_cache(Buffer buffer, Source source, std::int64_t sequence,
                                  std::int64_t first) const {
  const std::int64_t start =
      (sequence * shape_.context + first) * shape_.kv_heads * shape_.head_dim;
  job::write_elements(buffer, [&](std::size_t i) {
    return static_cast<double>(job::draw(seed_, source, start + i, 17) - 8) / 8;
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
    fill_cache(keys, kKeys, rank * shape_.tokens + token, 0);
    fill_cache(values, kValues, rank * shape_.tokens + token, 0);
    for (std::int64_t head = 0; head < shape_.heads; ++head) {
      const std::int64_t row = (token * shape_.heads + head) * shape_.head_dim;
      const std::int64_t kv = head / (shape_.heads / shape_.kv_heads) * shape_.head_dim;
      attend(&queries[row], &keys[kv], &values[kv], &expected[row]);
    }
  }
  constexpr double kSumError = 2e-5;  // The kernels sum the positions in float32.
  const double ulp_of_16_bits = out.dtype == DType::kBFloat16 ? 0x1p-7 : 0x1p-10;
  const double ulp = size_of(out.dtype) == 2 ? ulp_of_16_bits : 0x1p-23;
  return visit_dtype(out.dtype, [&](auto zero) {
    const auto* elements = static_cast<const decltype(zero)*>(out.data);
    std::int64_t right = 0;
    for (std::size_t i = 0; i < out.count; ++i) {
      const double error = std::abs(element_cast<double>(elements[i]) - expected[i]);
      if (error <= kSumError + ulp * std::abs(expected[i])) ++right;
    }
    return std::ssize(expected) - right;
  });
}

}  // namespace weft::bench
