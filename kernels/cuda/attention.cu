// A block serves one head of one token, in one pass over the cache. For each tile of positions, a
// thread first scores one position, and then sums one column of the values.

#include <cmath>

#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/local.h"

namespace weft::kernels::cuda {
namespace {

constexpr int kTile = 128;  // Also the threads of a block.

struct AttendJob {
  static constexpr std::int64_t kMostTokens = 256;
  Attention problem;  // Its `starts` are not for the device.
  std::int64_t first_token;
  std::int64_t starts[kMostTokens + 1];
};

template <typename T>
__device__ float dot(const T* a, const T* b, std::int64_t count) {
  constexpr int kLanes = kVectorBytes / sizeof(T);
  float sum = 0;
  std::int64_t i = 0;
  for (; is_aligned(a) && is_aligned(b) && i + kLanes <= count; i += kLanes) {
    const uint4 vectors[2] = {*reinterpret_cast<const uint4*>(a + i),
                              *reinterpret_cast<const uint4*>(b + i)};
    T lanes[2][kLanes];
    memcpy(lanes, vectors, sizeof(lanes));
    WEFT_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      sum += convert<float>(lanes[0][lane]) * convert<float>(lanes[1][lane]);
    }
  }
  for (; i < count; ++i) sum += convert<float>(a[i]) * convert<float>(b[i]);
  return sum;
}

__device__ float weight_of(float score, float largest) {
  return score == -INFINITY ? 0 : expf(score - largest);
}

template <typename T>
__device__ void attend_head(const AttendJob& job, float* scores, float* weights) {
  const Attention& p = job.problem;
  const std::int64_t row = (job.first_token + blockIdx.y) * p.heads + blockIdx.x;
  const std::int64_t column = blockIdx.x / (p.heads / p.kv_heads) * p.head_dim;
  const std::int64_t stride = p.kv_heads * p.head_dim;
  const T* const q = static_cast<const T*>(p.q) + row * p.head_dim;
  const T* const keys = static_cast<const T*>(p.keys) + column;
  const T* const values = static_cast<const T*>(p.values) + column;
  float* const sums = p.partials + row * partial_floats(p.head_dim);
  const int own = static_cast<int>(threadIdx.x);

  for (std::int64_t i = own; i < p.head_dim; i += kTile) sums[i] = 0;
  float largest = -INFINITY;
  float total = 0;
  const std::int64_t end = job.starts[blockIdx.y + 1];
  for (std::int64_t first = job.starts[blockIdx.y]; first < end; first += kTile) {
    const int count = end - first < kTile ? static_cast<int>(end - first) : kTile;
    if (own < count) scores[own] = p.scale * dot(q, keys + (first + own) * stride, p.head_dim);
    __syncthreads();
    const float before = largest;
    for (int at = 0; at < count; ++at) largest = fmaxf(largest, scores[at]);
    if (own < count) weights[own] = weight_of(scores[own], largest);
    __syncthreads();
    const float fade = weight_of(before, largest);
    total *= fade;
    for (int at = 0; at < count; ++at) total += weights[at];
    for (std::int64_t i = own; i < p.head_dim; i += kTile) {
      float sum = sums[i] * fade;
      for (int at = 0; at < count; ++at) {
        sum += weights[at] * convert<float>(values[(first + at) * stride + i]);
      }
      sums[i] = sum;
    }
  }
  for (std::int64_t i = own; i < p.head_dim && total != 0; i += kTile) sums[i] /= total;
  if (own == 0) sums[p.head_dim] = total == 0 ? -INFINITY : largest + logf(total);
}

__global__ void weft_attention(WEFT_PARAMETER AttendJob job) {
  __shared__ float scores[kTile];
  __shared__ float weights[kTile];
  if (job.problem.dtype == DType::kFloat64) attend_head<double>(job, scores, weights);
  if (job.problem.dtype == DType::kFloat32) attend_head<float>(job, scores, weights);
  if (job.problem.dtype == DType::kFloat16) attend_head<Float16>(job, scores, weights);
  if (job.problem.dtype == DType::kBFloat16) attend_head<BFloat16>(job, scores, weights);
}

__device__ void store_as(DType dtype, void* out, std::int64_t index, float value) {
  if (dtype == DType::kFloat64) static_cast<double*>(out)[index] = value;
  if (dtype == DType::kFloat32) static_cast<float*>(out)[index] = value;
  if (dtype == DType::kFloat16) static_cast<Float16*>(out)[index] = convert<Float16>(value);
  if (dtype == DType::kBFloat16) static_cast<BFloat16*>(out)[index] = convert<BFloat16>(value);
}

// One more softmax, with the shards' log-sum-exps as its scores. A block serves a row.
__global__ void weft_merge_attention(WEFT_PARAMETER AttentionMerge p) {
  const std::int64_t row = blockIdx.x;
  const auto partial = [&](std::int64_t shard) {
    return p.partials + (shard * p.rows + row) * partial_floats(p.head_dim);
  };
  float largest = -INFINITY;
  for (std::int64_t s = 0; s < p.shards; ++s) largest = fmaxf(largest, partial(s)[p.head_dim]);
  float total = 0;
  for (std::int64_t s = 0; s < p.shards; ++s) total += weight_of(partial(s)[p.head_dim], largest);
  for (std::int64_t i = threadIdx.x; i < p.head_dim; i += kTile) {
    float sum = 0;
    for (std::int64_t s = 0; s < p.shards; ++s) {
      sum += weight_of(partial(s)[p.head_dim], largest) * partial(s)[i];
    }
    store_as(p.dtype, p.out, row * p.head_dim + i, total == 0 ? 0 : sum / total);
  }
  if (threadIdx.x == 0 && p.log_sum_exp != nullptr) {
    p.log_sum_exp[row] = total == 0 ? -INFINITY : largest + logf(total);
  }
}

}  // namespace

void attend(const Attention& problem, void* stream) {
  if (problem.heads == 0) return;
  for (std::int64_t first = 0; first < problem.tokens; first += AttendJob::kMostTokens) {
    const std::int64_t tokens = std::min(AttendJob::kMostTokens, problem.tokens - first);
    AttendJob job{problem, first, {}};
    std::copy_n(problem.starts + first, tokens + 1, job.starts);
    launch(weft_attention, dim3(problem.heads, tokens), kTile, job, stream);
  }
}

void merge_attention(const AttentionMerge& problem, void* stream) {
  if (problem.rows > 0) launch(weft_merge_attention, problem.rows, kTile, problem, stream);
}

void load_attention_kernels() {
  load(weft_attention);
  load(weft_merge_attention);
}

}  // namespace weft::kernels::cuda
