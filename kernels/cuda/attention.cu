// Decoding is bound by reading the cache, so each sequence is cut into *pieces*, enough to fill the
// GPU. A block takes one piece of one kv head, and reads it once for up to four query heads. A few
// neighbouring threads share a position, eight elements each. A second kernel merges the pieces.

#include <bit>
#include <cmath>

#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/local.h"

namespace weft::kernels::cuda {
namespace {

constexpr int kThreads = 128;
constexpr int kBlockHeads = 4;
constexpr int kThreadColumns = 8;
constexpr int kTileColumns = 32 * kThreadColumns;  // What one warp covers. Wider heads have tiles.
constexpr std::int64_t kLaunchTokens = 256;
constexpr std::int64_t kWantedBlocks = 1024;  // About two waves on the largest GPUs.
constexpr std::int64_t kShortestPiece = 128;

struct AttendJob {
  AttentionProblem problem;  // For this launch's tokens, with a row of results for each piece.
  std::int64_t piece_positions;
  int lanes;        // The threads that share a position: a power of two.
  int head_blocks;  // For each kv head.
  std::int64_t starts[kLaunchTokens + 1];
  int first_pieces[kLaunchTokens + 1];
};

__device__ float weight_of(float score, float largest) {
  constexpr float kLog2E = 1.442695041F;
  return score == -INFINITY ? 0 : exp2f((score - largest) * kLog2E);
}

template <typename T>
struct alignas(kVectorBytes) Eight {
  T elements[kThreadColumns];
};

/// Zeros beyond the first `count`. kIsWhole promises alignment, and all eight or none.
template <bool kIsWhole, typename T>
__device__ Eight<T> load_eight(const T* from, std::int64_t count) {
  Eight<T> eight{};
  if constexpr (kIsWhole) {
    uint4 vectors[sizeof(eight) / kVectorBytes] = {};
    WEFT_UNROLL
    for (std::size_t i = 0; i < sizeof(eight) / kVectorBytes; ++i) {
      if (count > 0) vectors[i] = reinterpret_cast<const uint4*>(from)[i];
    }
    memcpy(&eight, vectors, sizeof(eight));
  } else {
    WEFT_UNROLL
    for (int i = 0; i < kThreadColumns; ++i) {
      if (i < count) eight.elements[i] = from[i];
    }
  }
  return eight;
}

template <typename T>
__device__ Eight<float> widened(const Eight<T>& narrow) {
  Eight<float> wide;
  WEFT_UNROLL
  for (int i = 0; i < kThreadColumns; ++i) wide.elements[i] = convert<float>(narrow.elements[i]);
  return wide;
}

__device__ float dot(const Eight<float>& a, const Eight<float>& b) {
  float sum = 0;
  WEFT_UNROLL
  for (int i = 0; i < kThreadColumns; ++i) sum = fmaf(a.elements[i], b.elements[i], sum);
  return sum;
}

/// A softmax-weighted sum so far, scaled down whenever the largest score grows.
struct Running {
  Eight<float> sums;
  float largest;
  float total;

  __device__ void raise_to(float score) {
    const float fade = weight_of(largest, score);
    largest = score;
    total *= fade;
    WEFT_UNROLL
    for (float& sum : sums.elements) sum *= fade;
  }

  __device__ void add(float score, const Eight<float>& value) {
    const float weight = weight_of(score, largest);
    total += weight;
    WEFT_UNROLL
    for (int i = 0; i < kThreadColumns; ++i) {
      sums.elements[i] = fmaf(weight, value.elements[i], sums.elements[i]);
    }
  }
};

/// What a block works on.
struct Piece {
  __device__ explicit Piece(const AttendJob& job) {
    const AttentionProblem& p = job.problem;
    const int number = static_cast<int>(blockIdx.y);
    for (int step = kLaunchTokens / 2; step > 0; step /= 2) {
      if (token + step < p.tokens && job.first_pieces[token + step] <= number) token += step;
    }
    first = job.starts[token] + (number - job.first_pieces[token]) * job.piece_positions;
    end = std::min(first + job.piece_positions, job.starts[token + 1]);
    const int group = static_cast<int>(p.heads / p.kv_heads);
    const int first_in_group = static_cast<int>(blockIdx.x) % job.head_blocks * kBlockHeads;
    kv_head = static_cast<int>(blockIdx.x) / job.head_blocks;
    first_head = kv_head * group + first_in_group;
    heads = std::min(int{kBlockHeads}, group - first_in_group);
  }

  int token = 0;
  std::int64_t first = 0;
  std::int64_t end = 0;
  int kv_head = 0;
  int first_head = 0;
  int heads = 0;
};

// The threads with one column hold sums over different positions.
__device__ void write_piece(const AttendJob& job, const Piece& piece, int head,
                            const Running& own) {
  __shared__ Running all[kThreads];
  all[threadIdx.x] = own;
  __syncthreads();
  const AttentionProblem& p = job.problem;
  const std::int64_t row = blockIdx.y * p.heads + piece.first_head + head;
  const std::int64_t tile_start = std::int64_t{blockIdx.z} * kTileColumns;
  const auto columns =
      static_cast<int>(std::min(std::int64_t{kTileColumns}, p.head_dim - tile_start));
  for (int column = static_cast<int>(threadIdx.x); column < columns; column += kThreads) {
    float largest = -INFINITY;
    for (int at = 0; at < kThreads; at += job.lanes) largest = fmaxf(largest, all[at].largest);
    float total = 0;
    float sum = 0;
    for (int at = column / kThreadColumns; at < kThreads; at += job.lanes) {
      const float weight = weight_of(all[at].largest, largest);
      total += weight * all[at].total;
      sum += weight * all[at].sums.elements[column % kThreadColumns];
    }
    p.out[row * p.head_dim + tile_start + column] = total == 0 ? 0 : sum / total;
    if (tile_start + column == 0)
      p.log_sum_exp[row] = total == 0 ? -INFINITY : largest + logf(total);
  }
  __syncthreads();
}

template <typename T, bool kIsWhole>
class PieceReader {
 public:
  // Enough loads in flight to keep memory busy, in the registers that four blocks an SM allow.
  static constexpr int kBatch = kIsWhole ? 8 / sizeof(T) : 1;

  __device__ PieceReader(const AttendJob& job, const Piece& piece)
      : job_(job),
        piece_(piece),
        head_dim_(job.problem.head_dim),
        stride_(job.problem.kv_heads * head_dim_),
        column_(static_cast<int>(threadIdx.x) % job.lanes * kThreadColumns) {
    WEFT_UNROLL
    for (int head = 0; head < kBlockHeads; ++head) {
      queries_[head] = query(head, column_);
      running[head] = {{}, -INFINITY, 0};
    }
  }

  /// Takes the positions `first`, `first + step`, ... that are in the piece.
  __device__ void add_batch(std::int64_t first, int step) {
    Eight<T> keys[kBatch];
    Eight<T> values[kBatch];
    WEFT_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      keys[i] = read(job_.problem.keys, first + i * step, column_);
      values[i] = read(job_.problem.values, first + i * step, column_ + blockIdx.z * kTileColumns);
    }
    float scores[kBatch][kBlockHeads];
    WEFT_UNROLL
    for (int i = 0; i < kBatch; ++i) score(widened(keys[i]), first + i * step, scores[i]);
    WEFT_UNROLL
    for (int head = 0; head < kBlockHeads; ++head) {
      float largest = running[head].largest;
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) largest = fmaxf(largest, scores[i][head]);
      running[head].raise_to(largest);
    }
    WEFT_UNROLL
    for (int i = 0; i < kBatch; ++i) {
      const Eight<float> value = widened(values[i]);
      WEFT_UNROLL
      for (int head = 0; head < kBlockHeads; ++head) running[head].add(scores[i][head], value);
    }
  }

  Running running[kBlockHeads];

 private:
  __device__ Eight<float> query(int head, std::int64_t column) const {
    const std::int64_t row = piece_.token * job_.problem.heads + piece_.first_head + head;
    return widened(
        load_eight<kIsWhole>(static_cast<const T*>(job_.problem.q) + row * head_dim_ + column,
                             head < piece_.heads ? head_dim_ - column : 0));
  }

  __device__ Eight<T> read(const void* cache, std::int64_t position, std::int64_t column) const {
    return load_eight<kIsWhole>(
        static_cast<const T*>(cache) + position * stride_ + piece_.kv_head * head_dim_ + column,
        position < piece_.end ? head_dim_ - column : 0);
  }

  __device__ void score(const Eight<float>& key, std::int64_t position, float* scores) const {
    WEFT_UNROLL
    for (int head = 0; head < kBlockHeads; ++head) {
      scores[head] = dot(queries_[head], key);
      for (std::int64_t at = column_ + kTileColumns; !kIsWhole && at < head_dim_;
           at += kTileColumns) {
        scores[head] += dot(query(head, at), widened(read(job_.problem.keys, position, at)));
      }
    }
    WEFT_UNROLL
    for (int distance = 1; distance < 32; distance *= 2) {
      if (distance >= job_.lanes) break;
      WEFT_UNROLL
      for (int head = 0; head < kBlockHeads; ++head)
        scores[head] += __shfl_xor_sync(~0U, scores[head], distance);
    }
    WEFT_UNROLL
    for (int head = 0; head < kBlockHeads; ++head) {
      scores[head] = position < piece_.end ? job_.problem.scale * scores[head] : -INFINITY;
    }
  }

  const AttendJob& job_;
  const Piece& piece_;
  std::int64_t head_dim_;
  std::int64_t stride_;
  int column_;
  Eight<float> queries_[kBlockHeads];
};

template <typename T, bool kIsWhole>
__global__ void __launch_bounds__(kThreads, 3) weft_attention(WEFT_PARAMETER AttendJob job) {
  const Piece piece(job);
  PieceReader<T, kIsWhole> reader(job, piece);
  const int step = kThreads / job.lanes;
  for (std::int64_t first = piece.first; first < piece.end; first += step * reader.kBatch) {
    reader.add_batch(first + threadIdx.x / job.lanes, step);
  }
  WEFT_UNROLL
  for (int head = 0; head < kBlockHeads; ++head) {
    if (head < piece.heads) write_piece(job, piece, head, reader.running[head]);
  }
}

/// Group g has the parts from first_parts[g] to first_parts[g + 1], and each part has `rows` rows.
struct MergeJob {
  const float* values;
  const float* log_sum_exps;
  std::int64_t value_stride;  // From part to part.
  std::int64_t log_sum_exp_stride;
  std::int64_t head_dim;
  void* out;
  DType dtype;
  float* log_sum_exp;
  int first_parts[kLaunchTokens + 1];
};

// One more softmax, with the parts' log-sum-exps as its scores. A block serves a row of a group.
__global__ void weft_merge_attention(WEFT_PARAMETER MergeJob job) {
  __shared__ float shared[kThreads];
  const int own = static_cast<int>(threadIdx.x);
  const int first = job.first_parts[blockIdx.y];
  const int end = job.first_parts[blockIdx.y + 1];
  const auto score = [&](int part) {
    return part < end ? job.log_sum_exps[part * job.log_sum_exp_stride + blockIdx.x] : -INFINITY;
  };
  float largest = -INFINITY;
  for (int part = first + own; part < end; part += kThreads) largest = fmaxf(largest, score(part));
  shared[own] = largest;
  __syncthreads();
  for (int i = 0; i < std::min(int{kThreads}, end - first); ++i)
    largest = fmaxf(largest, shared[i]);

  const std::int64_t column = std::int64_t{blockIdx.z} * kThreads + own;
  const float* const values =
      job.values + blockIdx.x * job.head_dim + std::min(column, job.head_dim - 1);
  float total = 0;
  float sum = 0;
  for (int part = first; part < end; part += kThreads) {
    __syncthreads();
    shared[own] = weight_of(score(part + own), largest);
    __syncthreads();
    for (int i = 0; i < std::min(int{kThreads}, end - part); ++i) {
      const float value = values[(part + i) * job.value_stride];
      total += shared[i];
      sum += shared[i] == 0 ? 0 : shared[i] * value;
    }
  }
  const std::int64_t row = std::int64_t{blockIdx.y} * gridDim.x + blockIdx.x;
  if (column < job.head_dim)
    store_as(job.dtype, job.out, row * job.head_dim + column, total == 0 ? 0 : sum / total);
  if (column == 0 && job.log_sum_exp != nullptr) {
    job.log_sum_exp[row] = total == 0 ? -INFINITY : largest + logf(total);
  }
}

int head_blocks_of(const AttentionProblem& p) {
  return static_cast<int>(divide_up(p.heads / p.kv_heads, kBlockHeads));
}

std::int64_t wanted_pieces(const AttentionProblem& p) {
  return static_cast<std::int64_t>(divide_up(kWantedBlocks, p.kv_heads * head_blocks_of(p)));
}

AttendJob cut_into_pieces(const AttentionProblem& p) {
  const std::size_t columns = std::min<std::int64_t>(p.head_dim, kTileColumns);
  const std::size_t even = divide_up(p.starts[p.tokens] - p.starts[0], wanted_pieces(p));
  AttendJob job{p,
                kShortestPiece * std::max<std::int64_t>(
                                     static_cast<std::int64_t>(divide_up(even, kShortestPiece)), 1),
                static_cast<int>(std::bit_ceil(divide_up(columns, kThreadColumns))),
                head_blocks_of(p),
                {},
                {}};
  std::copy_n(p.starts, p.tokens + 1, job.starts);
  for (std::int64_t token = 0; token < p.tokens; ++token) {
    const std::size_t pieces =
        divide_up(p.starts[token + 1] - p.starts[token], job.piece_positions);
    job.first_pieces[token + 1] = job.first_pieces[token] + std::max(static_cast<int>(pieces), 1);
  }
  return job;
}

using AttendKernel = void (*)(AttendJob);

template <bool kIsWhole>
AttendKernel kernel_for(DType dtype) {
  if (dtype == DType::kFloat32) return weft_attention<float, kIsWhole>;
  return dtype == DType::kFloat16 ? weft_attention<Float16, kIsWhole>
                                  : weft_attention<BFloat16, kIsWhole>;
}

void attend_once(const AttentionProblem& p, float* scratch, void* stream) {
  AttendJob job = cut_into_pieces(p);
  const int pieces = job.first_pieces[p.tokens];
  job.problem.out = scratch;
  job.problem.log_sum_exp = scratch + pieces * p.heads * p.head_dim;
  const auto addresses = reinterpret_cast<std::uintptr_t>(p.q) |
                         reinterpret_cast<std::uintptr_t>(p.keys) |
                         reinterpret_cast<std::uintptr_t>(p.values);
  const bool is_whole = addresses % kVectorBytes == 0 && p.head_dim % kThreadColumns == 0 &&
                        p.head_dim <= kTileColumns;
  launch(is_whole ? kernel_for<true>(p.dtype) : kernel_for<false>(p.dtype),
         dim3(p.kv_heads * job.head_blocks, pieces, divide_up(p.head_dim, kTileColumns)), kThreads,
         job, stream);
  MergeJob merge{scratch, job.problem.log_sum_exp, p.heads * p.head_dim, p.heads, p.head_dim,
                 p.out,   DType::kFloat32,         p.log_sum_exp,        {}};
  std::copy_n(job.first_pieces, p.tokens + 1, merge.first_parts);
  launch(weft_merge_attention, dim3(p.heads, p.tokens, divide_up(p.head_dim, kThreads)), kThreads,
         merge, stream);
}

}  // namespace

std::size_t attention_scratch_bytes(const AttentionProblem& p) {
  const std::int64_t most_pieces = std::min(p.tokens, kLaunchTokens) + wanted_pieces(p);
  return partial_floats(most_pieces * p.heads, p.head_dim) * sizeof(float);
}

void attend(const AttentionProblem& all, void* scratch, void* stream) {
  for (std::int64_t first = 0; first < all.tokens; first += kLaunchTokens) {
    const std::int64_t row = first * all.heads;
    AttentionProblem some = all;
    some.tokens = std::min(kLaunchTokens, all.tokens - first);
    some.q = static_cast<const std::byte*>(all.q) + row * all.head_dim * size_of(all.dtype);
    some.starts += first;
    some.out += row * all.head_dim;
    some.log_sum_exp += row;
    attend_once(some, static_cast<float*>(scratch), stream);
  }
}

void merge_attention(const AttentionMerge& p, void* stream) {
  if (p.rows == 0) return;
  const std::int64_t stride = partial_floats(p.rows, p.head_dim);
  launch(weft_merge_attention, dim3(p.rows, 1, divide_up(p.head_dim, kThreads)), kThreads,
         MergeJob{p.partials,
                  p.partials + p.rows * p.head_dim,
                  stride,
                  stride,
                  p.head_dim,
                  p.out,
                  p.dtype,
                  p.log_sum_exp,
                  {0, static_cast<int>(p.shards)}},
         stream);
}

void load_attention_kernels() {
  for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    load(kernel_for<true>(dtype));
    load(kernel_for<false>(dtype));
  }
  load(weft_merge_attention);
}

}  // namespace weft::kernels::cuda
