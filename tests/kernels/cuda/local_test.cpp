#include "kernels/cuda/local.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/cuda/gemm.h"
#include "kernels/host/reduce.h"
#include "tests/kernels/cuda/on_gpu.h"
#include "weft/half.h"

namespace weft::test {
namespace {

namespace cuda = kernels::cuda;

// Floats that round when they are added, and integers that wrap.
template <typename T>
std::vector<T> noise(std::size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  std::vector<T> values(count);
  for (T& value : values) {
    if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(random());
    } else {
      value = element_cast<T>(std::uniform_real_distribution(-2.0, 2.0)(random));
    }
  }
  return values;
}

template <typename T>
bool same_bits(const std::vector<T>& found, const std::vector<T>& expected) {
  return std::memcmp(found.data(), expected.data(), found.size() * sizeof(T)) == 0;
}

// Five inputs, the bias and the output lie in one array, `pitch` apart.
template <typename T>
void compare_reduction(ReduceOp op, std::size_t count, std::size_t pitch, std::size_t inputs) {
  std::vector<T> expected = noise<T>(7 * pitch, count);
  const OnGpu<T> found(expected);
  const auto reduce_in = [&](T* all, const auto& reduce) {
    std::vector<const void*> pointers;
    for (std::size_t index = 0; index < inputs; ++index) pointers.push_back(all + index * pitch);
    reduce({pointers, all + 6 * pitch, count, dtype_of(T{}), op,
            inputs % 2 == 1 ? all + 5 * pitch : nullptr});
  };
  reduce_in(expected.data(), [](const kernels::Reduction& job) { kernels::reduce(job); });
  reduce_in(found.data(), [](const kernels::Reduction& job) { cuda::reduce(job, nullptr); });
  require(same_bits(found.read(), expected),
          fmt::format("{} of {} {} differs", name_of(op), count, name_of(dtype_of(T{}))));
}

TEST_CASE("the GPU reduces to the host's bits, at any alignment and length") {
  on_gpu([] {
    for (const DType dtype : kAllDTypes) {
      for (const ReduceOp op : kAllReduceOps) {
        visit_dtype(dtype, [op]<typename T>(T) {
          compare_reduction<T>(op, 1, 16, 1);
          compare_reduction<T>(op, 99, 101, 2);
          compare_reduction<T>(op, 2501, 2512, 5);
        });
      }
    }
  });
}

TEST_CASE("on the GPU too, a NaN wins min and max, and narrowing rounds to even") {
  on_gpu([] {
    const OnGpu<float> values({NAN, 1, 1, NAN, 0, 0, 257, 259});
    const std::array<const void*, 2> inputs = {values.data(), values.data() + 2};
    for (const ReduceOp op : {ReduceOp::kMin, ReduceOp::kMax}) {
      cuda::reduce({inputs, values.data() + 4, 2, DType::kFloat32, op}, nullptr);
      require(std::isnan(values.read()[4]) && std::isnan(values.read()[5]), "a NaN was lost");
    }
    const OnGpu<BFloat16> narrow(std::vector<BFloat16>(2));
    cuda::from_float32(narrow.data(), DType::kBFloat16, values.data() + 6, 2, nullptr);
    require(to_float(narrow.read()[0]) == 256 && to_float(narrow.read()[1]) == 260, "misrounded");
  });
}

TEST_CASE("a list longer than one launch is copied, and nothing between its entries") {
  on_gpu([] {
    const std::vector<std::uint8_t> source = noise<std::uint8_t>(300'000, 1);
    std::vector<std::uint8_t> expected(source.size());
    const OnGpu from(source);
    const OnGpu to(expected);
    std::vector<cuda::ByteCopy> copies;
    for (std::size_t index = 0, at = 0; index < 300; ++index) {
      const std::size_t bytes = index % 200 == 0 ? 70'001 : index % 40;
      copies.push_back({to.data() + at, from.data() + at + index % 3, bytes});
      std::memcpy(&expected[at], &source[at + index % 3], bytes);
      at += bytes + 1;
    }
    cuda::copy_all(copies, nullptr);
    require(to.read() == expected, "the copies differ");
  });
}

template <typename T, typename C>
void compare_gemm(std::int64_t k, bool accumulate) {
  constexpr std::int64_t kRows = 5;
  constexpr std::int64_t kColumns = 7;
  constexpr std::int64_t kStride = 11;
  std::vector<T> matrix(kStride * kStride);
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    matrix[i] = element_cast<T>(static_cast<double>(i * i % 7) - 3);
  }
  std::vector<C> expected(kRows * kStride, element_cast<C>(9.0));
  const OnGpu operands(matrix);
  const OnGpu product(expected);
  cuda::Gemm gemm;
  gemm.run({kRows, kColumns, k, operands.data() + 1, kStride, operands.data(), kStride,
            product.data(), kStride, dtype_of(T{}), dtype_of(C{}), accumulate},
           nullptr, nullptr);
  for (std::int64_t row = 0; row < kRows; ++row) {
    for (std::int64_t column = 0; column < kColumns; ++column) {
      double sum = accumulate ? 9 : 0;
      for (std::int64_t i = 0; i < k; ++i) {
        sum += element_cast<double>(matrix[1 + row * kStride + i]) *
               element_cast<double>(matrix[i * kStride + column]);
      }
      expected[row * kStride + column] = element_cast<C>(sum);
    }
  }
  require(same_bits(product.read(), expected),
          fmt::format("the product of {} with k = {} differs", name_of(dtype_of(T{})), k));
}

TEST_CASE("the GPU multiplies strided, unaligned and empty matrices of every floating type") {
  on_gpu([] {
    for (const std::int64_t k : {0, 9}) {
      compare_gemm<double, double>(k, true);
      compare_gemm<float, float>(k, false);
      compare_gemm<Float16, Float16>(k, false);
      compare_gemm<BFloat16, BFloat16>(k, false);
      compare_gemm<BFloat16, float>(k, true);
    }
  });
}

struct AttentionCase {
  std::int64_t heads;
  std::int64_t kv_heads;
  std::int64_t width;
  std::vector<std::int64_t> starts;
};

void compare_attention(const AttentionCase& one) {
  const std::int64_t width = one.width;
  const std::int64_t rows = (std::ssize(one.starts) - 1) * one.heads;
  const std::vector<BFloat16> q = noise<BFloat16>(rows * width, 1);
  const std::vector<BFloat16> keys = noise<BFloat16>(one.starts.back() * one.kv_heads * width, 2);
  const std::vector<BFloat16> values = noise<BFloat16>(keys.size(), 3);
  const std::array on_device = {OnGpu(q), OnGpu(keys), OnGpu(values)};
  const OnGpu out(std::vector<float>(rows * (width + 1), NAN));
  const AttentionProblem problem{rows / one.heads,    one.heads,
                                 one.kv_heads,        width,
                                 on_device[0].data(), on_device[1].data(),
                                 on_device[2].data(), one.starts.data(),
                                 DType::kBFloat16,    0.25F,
                                 out.data(),          out.data() + rows * width};
  const auto scratch = allocate_on_gpu(cuda::attention_scratch_bytes(problem));
  cuda::attend(problem, scratch.get(), nullptr);
  const std::vector<float> found = out.read();
  for (std::int64_t row = 0; row < rows; ++row) {
    std::vector<double> sums(width);
    double total = 0;
    for (auto at = one.starts[row / one.heads]; at < one.starts[row / one.heads + 1]; ++at) {
      const std::int64_t kv =
          (at * one.kv_heads + row % one.heads * one.kv_heads / one.heads) * width;
      double score = 0;
      for (std::int64_t i = 0; i < width; ++i)
        score += to_float(q[row * width + i]) * to_float(keys[kv + i]);
      total += std::exp(score / 4);
      for (std::int64_t i = 0; i < width; ++i)
        sums[i] += std::exp(score / 4) * to_float(values[kv + i]);
    }
    const float log_sum_exp = found[rows * width + row];
    require(log_sum_exp == std::log(total) || std::abs(log_sum_exp - std::log(total)) < 1e-4,
            "the log-sum-exp differs");
    for (std::int64_t i = 0; i < width && total > 0; ++i) {
      require(std::abs(found[row * width + i] - sums[i] / total) < 1e-4,
              fmt::format("the attention differs at width {}", width));
    }
  }
}

TEST_CASE("attention that is split over blocks is the plain softmax") {
  on_gpu([] {
    compare_attention({10, 2, 128, {0, 300, 300, 305}});
    compare_attention({2, 1, 7, {3, 20'000}});  // More pieces than a block merges at once.
    compare_attention({1, 1, 300, {0, 9}});
    std::vector<std::int64_t> two_launches(260);
    std::iota(two_launches.begin(), two_launches.end(), 0);
    compare_attention({1, 1, 8, two_launches});
  });
}

}  // namespace
}  // namespace weft::test
