// Softmax in one pass over the cache, a tile of positions at a time: each head keeps its largest
// score so far, and scales down what it has summed whenever that grows.

#include "kernels/host/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/host/convert.h"

namespace weft::kernels {
namespace {

constexpr std::int64_t kTilePositions = 16;
constexpr float kMinusInfinity = -std::numeric_limits<float>::infinity();

float dot(const float* a, const float* b, std::int64_t count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

// A weighted mean of vectors whose weights are exp(score), kept in `sum` until finish().
class SoftmaxSum {
 public:
  SoftmaxSum(float* sum, std::int64_t width) : sum_(sum), width_(width) {
    std::fill_n(sum_, width_, 0.0F);
  }

  void add(const float* scores, std::int64_t count, const float* vectors, std::int64_t stride) {
    raise_largest(*std::max_element(scores, scores + count));
    for (std::int64_t index = 0; index < count; ++index) {
      if (scores[index] == kMinusInfinity) continue;
      const float weight = std::exp(scores[index] - largest_);
      const float* const vector = vectors + index * stride;
      weights_ += weight;
#pragma omp simd
      for (std::int64_t i = 0; i < width_; ++i) sum_[i] += weight * vector[i];
    }
  }

  /// Returns the log-sum-exp.
  float finish() {
    if (weights_ == 0) return kMinusInfinity;
    for (std::int64_t i = 0; i < width_; ++i) sum_[i] /= weights_;
    return largest_ + std::log(weights_);
  }

 private:
  void raise_largest(float score) {
    if (score <= largest_) return;
    const float factor = std::exp(largest_ - score);
    for (std::int64_t i = 0; i < width_; ++i) sum_[i] *= factor;
    weights_ *= factor;
    largest_ = score;
  }

  float* sum_;
  std::int64_t width_;
  float largest_ = kMinusInfinity;
  float weights_ = 0;
};

const float* as_float32(std::vector<float>& wide, const void* elements, DType dtype,
                        std::int64_t first, std::int64_t count) {
  if (dtype == DType::kFloat32) return static_cast<const float*>(elements) + first;
  wide.resize(count);
  to_float32(wide.data(), static_cast<const std::byte*>(elements) + first * size_of(dtype), dtype,
             count);
  return wide.data();
}

class Attender {
 public:
  explicit Attender(const AttentionProblem& problem) : p_(problem) {}

  void attend_token(std::int64_t token) {
    const std::int64_t width = p_.heads * p_.head_dim;
    const float* const q = as_float32(q_, p_.q, p_.dtype, token * width, width);
    sums_.clear();
    for (std::int64_t head = 0; head < p_.heads; ++head) {
      sums_.emplace_back(p_.out + token * width + head * p_.head_dim, p_.head_dim);
    }
    const std::int64_t end = p_.starts[token + 1];
    for (std::int64_t first = p_.starts[token]; first < end; first += kTilePositions) {
      add_tile(q, first, std::min(kTilePositions, end - first));
    }
    for (std::int64_t head = 0; head < p_.heads; ++head) {
      p_.log_sum_exp[token * p_.heads + head] = sums_[head].finish();
    }
  }

 private:
  void add_tile(const float* q, std::int64_t first, std::int64_t count) {
    const std::int64_t stride = p_.kv_heads * p_.head_dim;
    const float* const keys = as_float32(keys_, p_.keys, p_.dtype, first * stride, count * stride);
    const float* const values =
        as_float32(values_, p_.values, p_.dtype, first * stride, count * stride);
    std::array<float, kTilePositions> scores{};
    for (std::int64_t head = 0; head < p_.heads; ++head) {
      const std::int64_t column = head / (p_.heads / p_.kv_heads) * p_.head_dim;
      for (std::int64_t index = 0; index < count; ++index) {
        scores[index] =
            p_.scale * dot(q + head * p_.head_dim, keys + index * stride + column, p_.head_dim);
      }
      sums_[head].add(scores.data(), count, values + column, stride);
    }
  }

  const AttentionProblem& p_;
  std::vector<SoftmaxSum> sums_;
  std::vector<float> q_;
  std::vector<float> keys_;
  std::vector<float> values_;
};

}  // namespace

void attend(const AttentionProblem& problem) {
  Attender attender(problem);
  for (std::int64_t token = 0; token < problem.tokens; ++token) attender.attend_token(token);
}

// The merge is one more softmax, with the shards' log-sum-exps as its scores.
void merge_attention(const AttentionMerge& problem) {
  const std::int64_t width = problem.head_dim;
  std::vector<float> merged(width);
  for (std::int64_t row = 0; row < problem.rows; ++row) {
    SoftmaxSum sum(merged.data(), width);
    for (std::int64_t shard = 0; shard < problem.shards; ++shard) {
      const float* const partials = problem.partials + shard * partial_floats(problem.rows, width);
      sum.add(partials + problem.rows * width + row, 1, partials + row * width, 0);
    }
    const float log_sum_exp = sum.finish();
    if (problem.log_sum_exp != nullptr) problem.log_sum_exp[row] = log_sum_exp;
    from_float32(static_cast<std::byte*>(problem.out) + row * width * size_of(problem.dtype),
                 problem.dtype, merged.data(), width);
  }
}

}  // namespace weft::kernels
