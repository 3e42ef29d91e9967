#include "kernels/cuda/local.h"

#include "kernels/cuda/reducer.cuh"

namespace weft::kernels::cuda {
namespace {

constexpr unsigned kLocalThreads = 256;
constexpr std::size_t kLocalBlocks = 1024;

struct ReduceJob {
  const void* inputs[kMaxReduceInputs];
  VectorReduction reduction;
};

__global__ void weft_reduce(WEFT_PARAMETER ReduceJob job) {
  VectorReduction reduction = job.reduction;
  reduction.inputs = job.inputs;
  reduce_vectors(reduction);
}

struct NarrowJob {
  void* out;
  const float* in;
  std::size_t count;
  DType dtype;
};

template <typename T>
__device__ void narrow_all(const NarrowJob& job) {
  const Walk walk = grid_walk();
  for (std::size_t i = walk.first / kVectorBytes; i < job.count; i += walk.stride / kVectorBytes) {
    static_cast<T*>(job.out)[i] = convert<T>(job.in[i]);
  }
}

__global__ void weft_from_float32(WEFT_PARAMETER NarrowJob job) {
  if (job.dtype == DType::kFloat16) narrow_all<Float16>(job);
  if (job.dtype == DType::kBFloat16) narrow_all<BFloat16>(job);
  if (job.dtype == DType::kFloat32) narrow_all<float>(job);
  if (job.dtype == DType::kFloat64) narrow_all<double>(job);
}

struct ScaleJob {
  const float* product;
  void* c;
  std::int64_t m;
  std::int64_t n;
  std::int64_t c_stride;
  ScaledProduct scales;
  DType c_dtype;
  bool accumulate;
};

__global__ void weft_apply_scales(WEFT_PARAMETER ScaleJob job) {
  for (std::int64_t row = blockIdx.x; row < job.m; row += gridDim.x) {
    const float of_row = job.scales.a.values[job.scales.a.index_of(row)];
    for (std::int64_t i = threadIdx.x; i < job.n; i += blockDim.x) {
      const std::int64_t at = row * job.c_stride + i;
      const float scale = of_row * job.scales.b.values[job.scales.b.index_of(i)];
      const float earlier = job.accumulate ? static_cast<const float*>(job.c)[at] : 0;
      store_as(job.c_dtype, job.c, at, job.product[row * job.n + i] * scale + earlier);
    }
  }
}

// Each copy gets blocks in proportion to its size.
struct CopyJob {
  static constexpr unsigned kMost = 128;
  ByteCopy copies[kMost];
  unsigned first_block[kMost + 1];
  unsigned count;
};

__global__ void weft_copy_list(WEFT_PARAMETER CopyJob job) {
  unsigned index = 0;
  for (unsigned step = CopyJob::kMost / 2; step > 0; step /= 2) {
    if (index + step < job.count && job.first_block[index + step] <= blockIdx.x) index += step;
  }
  const Walk own = block_walk();
  const unsigned first = job.first_block[index];
  const ByteCopy& copy = job.copies[index];
  copy_vectors(copy.to, copy.from, copy.bytes,
               {(blockIdx.x - first) * own.stride + own.first,
                (job.first_block[index + 1] - first) * own.stride});
}

}  // namespace

void reduce(const Reduction& reduction, void* stream) {
  const std::size_t inputs = reduction.inputs.size();
  if (inputs > kMaxReduceInputs) {
    throw Error(ErrorCode::kUnavailable, "a GPU sums at most " + std::to_string(kMaxReduceInputs) +
                                             " partial results, not " + std::to_string(inputs) +
                                             ". Use a smaller group, or the unfused path.");
  }
  const std::size_t bytes = reduction.count * size_of(reduction.dtype);
  if (bytes == 0) return;
  ReduceJob job{{},
                {nullptr, static_cast<int>(inputs), 0, bytes, reduction.bias, reduction.out,
                 nullptr, reduction.dtype, reduction.op}};
  std::copy(reduction.inputs.begin(), reduction.inputs.end(), job.inputs);
  launch(weft_reduce, blocks_for(bytes, kLocalThreads, kLocalBlocks), kLocalThreads, job, stream);
}

void from_float32(void* out, DType dtype, const float* in, std::size_t count, void* stream) {
  if (count == 0) return;
  launch(weft_from_float32, blocks_for(count * sizeof(float), kLocalThreads, kLocalBlocks),
         kLocalThreads, NarrowJob{out, in, count, dtype}, stream);
}

void apply_scales(const GemmProblem& p, const ScaledProduct& scales, const float* product,
                  void* stream) {
  launch(weft_apply_scales, std::min<std::size_t>(p.m, kLocalBlocks), kLocalThreads,
         ScaleJob{product, p.c, p.m, p.n, p.c_stride, scales, p.c_dtype, p.accumulate}, stream);
}

void copy_all(std::span<const ByteCopy> copies, void* stream) {
  CopyJob job{};
  const auto flush = [&] {
    if (job.count > 0)
      launch(weft_copy_list, job.first_block[job.count], kLocalThreads, job, stream);
    job.count = 0;
  };
  for (const ByteCopy& copy : copies) {
    if (copy.bytes == 0 || copy.to == copy.from) continue;
    job.copies[job.count] = copy;
    job.first_block[job.count + 1] =
        job.first_block[job.count] + blocks_for(copy.bytes, kLocalThreads, kLocalBlocks);
    if (++job.count == CopyJob::kMost) flush();
  }
  flush();
}

void load_local_kernels() {
  load(weft_reduce);
  load(weft_from_float32);
  load(weft_apply_scales);
  load(weft_copy_list);
  load_attention_kernels();
}

}  // namespace weft::kernels::cuda
