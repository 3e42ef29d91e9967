// One plain loop nest, compiled once for each instruction set and chosen at run time.

#include "kernels/host/reduce.h"

#include <algorithm>
#include <array>

#include "weft/half.h"

namespace weft::kernels {
namespace {

// The accumulators of one block stay in the first-level cache.
constexpr std::size_t kBlockElements = 512;

template <typename T, ReduceOp kOp>
constexpr auto accumulator_for() {
  if constexpr (!std::is_arithmetic_v<T>) {
    return float{};
  } else if constexpr (std::is_integral_v<T> && kOp == ReduceOp::kAvg) {
    return std::int64_t{};
  } else {
    return T{};
  }
}

template <ReduceOp kOp, typename A>
[[gnu::always_inline]] inline A combine(A left, A right) {
  if constexpr (kOp == ReduceOp::kMin) {
    return (left <= right || left != left) ? left : right;  // NOLINT(misc-redundant-expression)
  } else if constexpr (kOp == ReduceOp::kMax) {
    return (left >= right || left != left) ? left : right;  // NOLINT(misc-redundant-expression)
  } else if constexpr (kOp == ReduceOp::kBitAnd) {
    return left & right;
  } else if constexpr (kOp == ReduceOp::kBitOr) {
    return left | right;
  } else if constexpr (kOp == ReduceOp::kBitXor) {
    return left ^ right;
  } else if constexpr (std::is_integral_v<A>) {
    using Wrapping = std::make_unsigned_t<A>;
    const auto a = static_cast<Wrapping>(left);
    const auto b = static_cast<Wrapping>(right);
    return static_cast<A>(kOp == ReduceOp::kProd ? a * b : a + b);
  } else {
    return kOp == ReduceOp::kProd ? left * right : left + right;
  }
}

template <ReduceOp kOp, typename A, typename To, typename Left, typename Right>
[[gnu::always_inline]] inline void combine_all(To* out, const Left* left, const Right* right,
                                               std::size_t count) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    out[i] = element_cast<To>(combine<kOp>(element_cast<A>(left[i]), element_cast<A>(right[i])));
  }
}

template <typename T, ReduceOp kOp>
[[gnu::always_inline]] inline void reduce_blocks(const Reduction& job) {
  using A = decltype(accumulator_for<T, kOp>());
  const auto input = [&job](std::size_t index) { return static_cast<const T*>(job.inputs[index]); };
  auto* const out = static_cast<T*>(job.out);
  if (job.inputs.size() == 2 && job.bias == nullptr && kOp != ReduceOp::kAvg) {
    combine_all<kOp, A>(out, input(0), input(1), job.count);
    return;
  }
  alignas(64) std::array<A, kBlockElements> block;
  A* const sums = block.data();
  for (std::size_t first = 0; first < job.count; first += kBlockElements) {
    const std::size_t count = std::min(kBlockElements, job.count - first);
    const T* const head = input(0) + first;
    for (std::size_t i = 0; i < count; ++i) sums[i] = element_cast<A>(head[i]);
    for (std::size_t index = 1; index < job.inputs.size(); ++index) {
      combine_all<kOp, A>(sums, sums, input(index) + first, count);
    }
    if constexpr (kOp == ReduceOp::kAvg) {
      const auto divisor = static_cast<A>(job.inputs.size());
      for (std::size_t i = 0; i < count; ++i) sums[i] /= divisor;
    }
    if (job.bias != nullptr) {
      combine_all<ReduceOp::kSum, A>(sums, sums, static_cast<const T*>(job.bias) + first, count);
    }
    for (std::size_t i = 0; i < count; ++i) out[first + i] = element_cast<T>(sums[i]);
  }
}

template <typename T, ReduceOp kOp>
void reduce_baseline(const Reduction& job) {
  reduce_blocks<T, kOp>(job);
}

using ReduceFunction = void (*)(const Reduction&);
using BySimd = std::array<ReduceFunction, 3>;

#if defined(__x86_64__)
template <typename T, ReduceOp kOp>
[[gnu::target("avx2")]] void reduce_avx2(const Reduction& job) {
  reduce_blocks<T, kOp>(job);
}

template <typename T, ReduceOp kOp>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] void reduce_avx512(const Reduction& job) {
  reduce_blocks<T, kOp>(job);
}

template <typename T, ReduceOp kOp>
constexpr BySimd kBySimd = {reduce_baseline<T, kOp>, reduce_avx2<T, kOp>, reduce_avx512<T, kOp>};
#else
template <typename T, ReduceOp kOp>
constexpr BySimd kBySimd = {reduce_baseline<T, kOp>};
#endif

constexpr auto kReduceFunctions = [] {
  std::array<std::array<BySimd, kAllReduceOps.size()>, kAllDTypes.size()> table{};
  for (const DType dtype : kAllDTypes) {
    visit_dtype(dtype, [&]<typename T>(T) {
      table.at(static_cast<std::size_t>(dtype)) = {
          kBySimd<T, ReduceOp::kSum>, kBySimd<T, ReduceOp::kAvg>, kBySimd<T, ReduceOp::kProd>,
          kBySimd<T, ReduceOp::kMin>, kBySimd<T, ReduceOp::kMax>};
    });
  }
  return table;
}();

// These are for flags and masks, which are small, so one instruction set will do.
void reduce_bits(const Reduction& job) {
  Reduction bytes = job;
  bytes.count *= size_of(job.dtype);
  if (job.op == ReduceOp::kBitAnd) reduce_baseline<std::uint8_t, ReduceOp::kBitAnd>(bytes);
  if (job.op == ReduceOp::kBitOr) reduce_baseline<std::uint8_t, ReduceOp::kBitOr>(bytes);
  if (job.op == ReduceOp::kBitXor) reduce_baseline<std::uint8_t, ReduceOp::kBitXor>(bytes);
}

}  // namespace

Simd best_simd() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    return Simd::kAvx512;
  }
  if (__builtin_cpu_supports("avx2")) return Simd::kAvx2;
#endif
  return Simd::kBaseline;
}

void reduce(const Reduction& reduction, Simd simd) {
  if (is_bitwise(reduction.op)) return reduce_bits(reduction);
  const bool is_bool = reduction.dtype == DType::kBool;
  const DType dtype = is_bool ? DType::kUInt8 : reduction.dtype;
  const ReduceOp op = is_bool ? op_for_bool(reduction.op) : reduction.op;
  const auto& by_op = kReduceFunctions[static_cast<std::size_t>(dtype)];
  by_op[static_cast<std::size_t>(op)][static_cast<std::size_t>(simd)](reduction);
}

void reduce(const Reduction& reduction) {
  static const Simd simd = best_simd();
  reduce(reduction, simd);
}

}  // namespace weft::kernels
