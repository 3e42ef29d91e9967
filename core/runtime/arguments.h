#pragma once

#include <string>

#include "core/runtime/call_info.h"

/// Checks of a call's arguments. Each throws Error(kInvalidArgument); passing costs a few compares.
namespace weft::core {

[[noreturn]] void refuse(Op op, const std::string& problem);

/// A buffer and what messages call it.
struct Argument {
  const char* name;
  ConstBuffer buffer;
};

[[noreturn]] void refuse_unlike(Op op, const Argument& first, const Argument& second);
[[noreturn]] void refuse_count(Op op, const Argument& argument, std::size_t count, const char* why);
[[noreturn]] void refuse_overlap(Op op, const Argument& first, const Argument& second);
[[noreturn]] void refuse_reduction(Op op, DType dtype, ReduceOp reduce_op);
[[noreturn]] void refuse_rank(Op op, const char* name, int rank, int ranks);

inline bool is_addressable(ConstBuffer buffer) {
  const auto address = reinterpret_cast<std::uintptr_t>(buffer.data);
  return buffer.count == 0 || (address != 0 && (address & (size_of(buffer.dtype) - 1)) == 0);
}

/// Both can be read, and have one type and device.
inline void require_alike(Op op, const Argument& first, const Argument& second) {
  if (first.buffer.dtype != second.buffer.dtype || first.buffer.device != second.buffer.device ||
      !is_addressable(first.buffer) || !is_addressable(second.buffer)) {
    refuse_unlike(op, first, second);
  }
}

inline void require_count(Op op, const Argument& argument, std::size_t count, const char* why) {
  if (argument.buffer.count != count) refuse_count(op, argument, count, why);
}

inline bool overlap(ConstBuffer first, ConstBuffer second) {
  const auto a = reinterpret_cast<std::uintptr_t>(first.data);
  const auto b = reinterpret_cast<std::uintptr_t>(second.data);
  return first.count > 0 && second.count > 0 && a < b + second.bytes() && b < a + first.bytes();
}

inline void require_apart(Op op, const Argument& first, const Argument& second) {
  if (overlap(first.buffer, second.buffer)) refuse_overlap(op, first, second);
}

/// `part` lies outside `whole`, or begins exactly at its element `first`.
inline void require_apart_or_at(Op op, const Argument& part, const Argument& whole,
                                std::size_t first) {
  if (part.buffer.data != whole.buffer.slice(first, 0).data) require_apart(op, part, whole);
}

inline void require_rank(Op op, const char* name, int rank, int ranks) {
  if (rank < 0 || rank >= ranks) refuse_rank(op, name, rank, ranks);
}

void require_entry_per_rank(Op op, const char* name, std::size_t entries, int ranks);

constexpr bool can_reduce(DType dtype, ReduceOp op) {
  if (is_floating(dtype)) return !is_float8(dtype) && !is_bitwise(op);
  return dtype != DType::kBool || op != ReduceOp::kAvg;
}

/// A call that moves `buffer`, which is nccl-tests' size.
inline CallInfo call_on(Op op, ConstBuffer buffer, std::optional<ReduceOp> reduce_op = {}) {
  if (reduce_op && !can_reduce(buffer.dtype, *reduce_op)) {
    refuse_reduction(op, buffer.dtype, *reduce_op);
  }
  return {.op = op,
          .dtype = buffer.dtype,
          .reduce_op = reduce_op,
          .device = buffer.device,
          .bytes = static_cast<std::int64_t>(buffer.bytes())};
}

}  // namespace weft::core
