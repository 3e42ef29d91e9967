#include "profiler/job/patterns.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace weft::job {
namespace {

std::int64_t combine(ReduceOp op, std::int64_t left, std::int64_t right) {
  if (op == ReduceOp::kProd) return left * right;
  if (op == ReduceOp::kMin) return std::min(left, right);
  return op == ReduceOp::kMax ? std::max(left, right) : left + right;
}

}  // namespace

std::int64_t exact_limit(DType dtype) {
  if (is_float8(dtype)) return dtype == DType::kFloat8E4M3 ? 16 : 8;
  if (size_of(dtype) == 1) return 127;
  if (dtype == DType::kBFloat16) return 256;
  return dtype == DType::kFloat16 ? 2048 : 65536;
}

void spoil(Buffer buffer) {
  // A NaN, or an integer beyond exact_limit().
  if (buffer.count > 0)
    std::memset(buffer.data, is_floating(buffer.dtype) ? 0xFF : 0x80, buffer.bytes());
}

Pattern::Pattern(DType dtype, int ranks, std::optional<ReduceOp> op, std::uint64_t seed)
    : ranks_(ranks),
      op_(op),
      seed_(seed),
      signed_(dtype != DType::kUInt8),
      limit_(exact_limit(dtype) / (op == ReduceOp::kSum || op == ReduceOp::kAvg ? ranks : 1)) {}

std::int64_t Pattern::input(int rank, std::uint64_t index) const {
  if (op_ == ReduceOp::kProd) {
    // Three ranks in a row hold a factor each, and the others only a sign.
    constexpr std::array kFactors = {2, 3, 5, 1};
    const std::int64_t place = (rank + draw(seed_, kEveryRank, index, ranks_)) % ranks_;
    const std::int64_t sign = signed_ ? 1 - 2 * draw(seed_, rank, index, 2) : 1;
    return sign * kFactors.at(std::min<std::int64_t>(place, 3));
  }
  if (op_ == ReduceOp::kAvg) {
    // Each rank adds an offset that its neighbour takes away, so the sum divides evenly.
    const std::int64_t third = std::max<std::int64_t>(limit_ / 3, 1);
    return third + draw(seed_, kEveryRank, index, third) + draw(seed_, rank, index, third + 1) -
           draw(seed_, (rank + 1) % ranks_, index, third + 1);
  }
  const std::int64_t least = signed_ ? -limit_ : 0;
  return least + draw(seed_, rank, index, limit_ - least + 1);
}

std::int64_t Pattern::reduced(std::uint64_t index) const {
  const ReduceOp op = op_.value_or(ReduceOp::kSum);
  std::int64_t result = input(0, index);
  for (int rank = 1; rank < ranks_; ++rank) result = combine(op, result, input(rank, index));
  return op == ReduceOp::kAvg ? result / ranks_ : result;
}

void Pattern::fill(Buffer buffer, int rank, std::size_t first) const {
  write_elements(buffer, [&](std::size_t i) { return input(rank, first + i); });
}

std::int64_t Pattern::wrong_in_copy(ConstBuffer buffer, int rank, std::size_t first) const {
  return count_differences(buffer, [&](std::size_t i) { return input(rank, first + i); });
}

std::int64_t Pattern::wrong_in_reduction(ConstBuffer buffer, std::size_t first) const {
  return count_differences(buffer, [&](std::size_t i) { return reduced(first + i); });
}

}  // namespace weft::job
