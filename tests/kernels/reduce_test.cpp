#include "kernels/host/reduce.h"

#include <doctest/doctest.h>

#include <cmath>
#include <string>
#include <vector>

#include "weft/half.h"

namespace weft::kernels {
namespace {

// Each input holds its one value many times, so that vector loops and their tails both run.
template <typename T>
void expect_reduction(ReduceOp op, const std::vector<double>& values, double expected) {
  constexpr std::size_t kCount = 1100;
  std::vector<std::vector<T>> inputs;
  std::vector<const void*> pointers;
  for (const double value : values) {
    inputs.emplace_back(kCount, element_cast<T>(value));
    pointers.push_back(inputs.back().data());
  }
  for (const Simd simd : {Simd::kBaseline, Simd::kAvx2, Simd::kAvx512}) {
    if (simd > best_simd()) continue;
    std::vector<T> out(kCount + 1, element_cast<T>(99));
    reduce({pointers, out.data(), kCount, dtype_of(T{}), op}, simd);
    int wrong = 0;
    for (std::size_t i = 0; i < kCount; ++i) {
      const auto found = element_cast<double>(out[i]);
      wrong += std::isnan(expected) ? !std::isnan(found) : found != expected;
    }
    INFO(std::string(name_of(op)), " of ", std::string(name_of(dtype_of(T{}))));
    CHECK(wrong == 0);
    CHECK(element_cast<double>(out.back()) == 99);
  }
}

TEST_CASE("every type, op and instruction set reduces one, two and three inputs") {
  for (const DType dtype : kAllDTypes) {
    visit_dtype(dtype, []<typename T>(T) {
      expect_reduction<T>(ReduceOp::kSum, {5}, 5);
      expect_reduction<T>(ReduceOp::kSum, {5, 3}, 8);
      expect_reduction<T>(ReduceOp::kSum, {5, 3, 4}, 12);
      expect_reduction<T>(ReduceOp::kAvg, {5, 3, 4}, 4);
      expect_reduction<T>(ReduceOp::kProd, {5, 3}, 15);
      expect_reduction<T>(ReduceOp::kProd, {5, 3, 4}, 60);
      expect_reduction<T>(ReduceOp::kMin, {5, 3, 4}, 3);
      expect_reduction<T>(ReduceOp::kMax, {3, 5}, 5);
    });
  }
}

TEST_CASE("16-bit floats accumulate in float32") {
  expect_reduction<BFloat16>(ReduceOp::kSum, {256, 1, 1}, 258);
  expect_reduction<Float16>(ReduceOp::kAvg, {60000, 60000}, 60000);
}

TEST_CASE("integers wrap, but their average does not") {
  expect_reduction<std::int8_t>(ReduceOp::kSum, {127, 1}, -128);
  expect_reduction<std::uint8_t>(ReduceOp::kAvg, {255, 254}, 254);
  expect_reduction<std::int32_t>(ReduceOp::kAvg, {-3, -4}, -3);
}

TEST_CASE("a NaN wins min and max from any place") {
  for (const ReduceOp op : {ReduceOp::kMin, ReduceOp::kMax}) {
    expect_reduction<float>(op, {NAN, 1}, NAN);
    expect_reduction<float>(op, {1, NAN}, NAN);
    expect_reduction<Float16>(op, {1, NAN, 2}, NAN);
  }
}

}  // namespace
}  // namespace weft::kernels
