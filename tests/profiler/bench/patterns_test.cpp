#include "profiler/bench/workloads/patterns.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "weft/half.h"

namespace weft::bench {
namespace {

using job::Pattern;
using job::spoil;

// Elements of any type, read and written as doubles.
class Elements {
 public:
  Elements(std::size_t count, DType dtype) : words_(count), count_(count), dtype_(dtype) {}

  Buffer buffer() { return {words_.data(), count_, dtype_}; }
  double get(std::size_t i) {
    return visit_dtype(dtype_, [&](auto zero) {
      return element_cast<double>(static_cast<decltype(zero)*>(buffer().data)[i]);
    });
  }
  void set(std::size_t i, double value) {
    visit_dtype(dtype_, [&](auto zero) {
      static_cast<decltype(zero)*>(buffer().data)[i] = element_cast<decltype(zero)>(value);
    });
  }

 private:
  std::vector<double> words_;
  std::size_t count_;
  DType dtype_;
};

constexpr std::size_t kPatternCount = 97;

// Each partial result is rounded to the type, as in a ring.
Elements reduce_plainly(const Pattern& pattern, DType dtype, ReduceOp op, int ranks) {
  Elements result(kPatternCount, dtype);
  pattern.fill(result.buffer(), 0);
  for (int rank = 1; rank < ranks; ++rank) {
    Elements input(kPatternCount, dtype);
    pattern.fill(input.buffer(), rank);
    for (std::size_t i = 0; i < kPatternCount; ++i) {
      const double x = result.get(i);
      const double y = input.get(i);
      const std::array by_op = {x + y, x + y, x * y, std::min(x, y), std::max(x, y)};
      result.set(i, by_op.at(static_cast<std::size_t>(op)));
    }
  }
  for (std::size_t i = 0; op == ReduceOp::kAvg && i < kPatternCount; ++i) {
    result.set(i, result.get(i) / ranks);
  }
  return result;
}

void add_product(const GemmPattern& pattern, GemmShape shape, int rank, int divisor, Elements& c) {
  Elements a(shape.m * shape.k, c.buffer().dtype);
  Elements b(shape.k * shape.n, c.buffer().dtype);
  pattern.fill_a(a.buffer(), rank);
  pattern.fill_b(b.buffer(), rank);
  for (std::int64_t i = 0; i < shape.m; ++i) {
    for (std::int64_t j = 0; j < shape.n; ++j) {
      double sum = 0;
      for (std::int64_t p = 0; p < shape.k; ++p)
        sum += a.get(i * shape.k + p) * b.get(p * shape.n + j);
      c.set(i * shape.n + j, c.get(i * shape.n + j) + sum / divisor);
    }
  }
}

TEST_CASE("a plain reduction passes the check in every type, and one changed element fails it") {
  for (const DType dtype : kAllDTypes) {
    for (const ReduceOp op : kAllReduceOps) {
      for (const int ranks : {1, 2, 3, 64}) {
        INFO(std::string(name_of(dtype)), " ", std::string(name_of(op)), " ", ranks);
        const Pattern pattern(dtype, ranks, op, 1);
        Elements result = reduce_plainly(pattern, dtype, op, ranks);
        CHECK(pattern.wrong_in_reduction(result.buffer()) == 0);
        CHECK(pattern.wrong_in_reduction(result.buffer().slice(40, 9), 40) == 0);
        result.set(5, result.get(5) + (result.get(5) > 0 ? -1 : 1));
        CHECK(pattern.wrong_in_reduction(result.buffer()) == 1);
        spoil(result.buffer());
        CHECK(pattern.wrong_in_reduction(result.buffer()) == kPatternCount);
      }
    }
  }
}

TEST_CASE("a reduction that misses a rank fails the check") {
  for (const ReduceOp op : kAllReduceOps) {
    const Pattern pattern(DType::kInt8, 3, op, 1);
    CHECK(pattern.wrong_in_reduction(reduce_plainly(pattern, DType::kInt8, op, 2).buffer()) > 10);
  }
}

TEST_CASE("a copy from another rank, place or call fails the check") {
  const Pattern pattern(DType::kUInt8, 4, std::nullopt, 1);
  Elements copy(kPatternCount, DType::kUInt8);
  pattern.fill(copy.buffer(), 2);
  CHECK(pattern.wrong_in_copy(copy.buffer(), 2) == 0);
  CHECK(pattern.wrong_in_copy(copy.buffer(), 3) > 90);
  CHECK(pattern.wrong_in_copy(copy.buffer(), 2, 256) > 90);
  CHECK(Pattern(DType::kUInt8, 4, std::nullopt, 2).wrong_in_copy(copy.buffer(), 2) > 90);
}

TEST_CASE("a triple loop passes the GEMM check, and a missing rank or shifted rows fail it") {
  for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    for (const GemmShape shape : {GemmShape{6, 5, 13}, GemmShape{6, 13, 5}, GemmShape{6, 2, 700}}) {
      INFO(std::string(name_of(dtype)), " ", shape.n, " ", shape.k);
      const GemmPattern gathered(dtype, shape, 3, std::nullopt, 1);
      Elements own(shape.m * shape.n, dtype);
      add_product(gathered, shape, 1, 1, own);
      CHECK(gathered.wrong_in_rows(own.buffer(), 1, 0) == 0);
      CHECK(gathered.wrong_in_rows(own.buffer(), 1, 2) > 0);
      CHECK(gathered.wrong_in_rows(own.buffer(), 2, 0) > 0);

      for (const ReduceOp op : {ReduceOp::kSum, ReduceOp::kAvg}) {
        const GemmPattern reduced(dtype, shape, 3, op, 1);
        Elements total(shape.m * shape.n, dtype);
        for (int rank = 0; rank < 3; ++rank) {
          CHECK(reduced.wrong_in_rows(total.buffer(), 0, 0) > 0);
          add_product(reduced, shape, rank, op == ReduceOp::kAvg ? 3 : 1, total);
        }
        CHECK(reduced.wrong_in_rows(total.buffer().slice(2 * shape.n, 4 * shape.n), 1, 2) == 0);
      }
    }
  }
}

}  // namespace
}  // namespace weft::bench
