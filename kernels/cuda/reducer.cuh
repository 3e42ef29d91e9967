#pragma once

#include "kernels/cuda/elements.cuh"
#include "kernels/reduction.h"

namespace weft::kernels::cuda {

/// out = inputs[0] op inputs[1] op ... + bias, over the `bytes` from `offset` of each input.
struct VectorReduction {
  const void* const* inputs;
  int input_count;
  std::size_t offset;
  std::size_t bytes;
  const void* bias;
  void* out;
  void* second_out;  ///< Or null.
  DType dtype;
  ReduceOp op;
};

template <typename A>
__device__ inline A combine(ReduceOp op, A left, A right) {
  if (op == ReduceOp::kMin) return (left <= right || left != left) ? left : right;
  if (op == ReduceOp::kMax) return (left >= right || left != left) ? left : right;
  if constexpr (std::is_integral_v<A>) {
    if (op == ReduceOp::kBitAnd) return left & right;
    if (op == ReduceOp::kBitOr) return left | right;
    if (op == ReduceOp::kBitXor) return left ^ right;
    const auto a = static_cast<std::make_unsigned_t<A>>(left);
    const auto b = static_cast<std::make_unsigned_t<A>>(right);
    return static_cast<A>(op == ReduceOp::kProd ? a * b : a + b);
  } else {
    return op == ReduceOp::kProd ? left * right : left + right;
  }
}

/// One vector of T, widened to A. Narrowing a wide integer wraps it as narrow arithmetic would.
template <typename T, typename A>
class Unpacked {
 public:
  __device__ explicit Unpacked(uint4 vector) {
    T elements[kCount];
    memcpy(elements, &vector, kVectorBytes);
    WEFT_UNROLL
    for (int i = 0; i < kCount; ++i) lanes_[i] = convert<A>(elements[i]);
  }

  __device__ void fold(ReduceOp op, const Unpacked& other) {
    if (op == ReduceOp::kSum || op == ReduceOp::kAvg) {
      WEFT_UNROLL
      for (int i = 0; i < kCount; ++i)
        lanes_[i] = combine(ReduceOp::kSum, lanes_[i], other.lanes_[i]);
    } else {
      WEFT_UNROLL
      for (int i = 0; i < kCount; ++i) lanes_[i] = combine(op, lanes_[i], other.lanes_[i]);
    }
  }

  __device__ void divide(int divisor) {
    WEFT_UNROLL
    for (int i = 0; i < kCount; ++i) lanes_[i] /= static_cast<A>(divisor);
  }

  __device__ uint4 narrow() const {
    T elements[kCount];
    WEFT_UNROLL
    for (int i = 0; i < kCount; ++i) elements[i] = convert<T>(lanes_[i]);
    uint4 vector;
    memcpy(&vector, elements, kVectorBytes);
    return vector;
  }

 private:
  static constexpr int kCount = kVectorBytes / sizeof(T);
  A lanes_[kCount];
};

template <typename T, typename A>
__device__ inline void reduce_typed(const VectorReduction job) {
  const Walk walk = grid_walk();
  for (std::size_t at = walk.first; at < job.bytes; at += walk.stride) {
    const auto input = [&](int index) {
      if (index >= job.input_count) return uint4{};
      return load_vector(job.inputs[index], job.offset + at, job.offset + job.bytes);
    };
    // Each load is issued two inputs ahead of its use, so that the links' latencies overlap.
    const uint4 first = input(0);
    uint4 next = input(1);
    uint4 after_next = input(2);
    Unpacked<T, A> sum(first);
    for (int index = 1; index < job.input_count; ++index) {
      const uint4 ahead = input(index + 2);
      sum.fold(job.op, Unpacked<T, A>(next));
      next = after_next;
      after_next = ahead;
    }
    if (job.op == ReduceOp::kAvg) sum.divide(job.input_count);
    if (job.bias != nullptr) {
      sum.fold(ReduceOp::kSum, Unpacked<T, A>(load_vector(job.bias, at, job.bytes)));
    }
    const uint4 result = sum.narrow();
    store_vector(job.out, at, job.bytes, result);
    if (job.second_out != nullptr) store_vector(job.second_out, at, job.bytes, result);
  }
}

/// The type and the op are chosen at run time: these kernels wait for memory, not for arithmetic.
__device__ inline void reduce_vectors(VectorReduction job) {
  if (job.dtype == DType::kBool) job.op = op_for_bool(job.op);
  switch (job.dtype) {
    case DType::kFloat64:
      return reduce_typed<double, double>(job);
    case DType::kFloat32:
      return reduce_typed<float, float>(job);
    case DType::kFloat16:
      return reduce_typed<Float16, float>(job);
    case DType::kBFloat16:
      return reduce_typed<BFloat16, float>(job);
    case DType::kInt64:
      return reduce_typed<std::int64_t, std::int64_t>(job);
    case DType::kInt32:
      return reduce_typed<std::int32_t, std::int64_t>(job);
    case DType::kInt8:
      return reduce_typed<std::int8_t, std::int32_t>(job);
    case DType::kUInt8:
    case DType::kBool:
      return reduce_typed<std::uint8_t, std::int32_t>(job);
    case DType::kFloat8E4M3:  // Refused with the call's arguments.
    case DType::kFloat8E5M2:
      return;
  }
}

}  // namespace weft::kernels::cuda
