#include "core/runtime/arguments.h"

#include <fmt/format.h>

namespace weft::core {

void refuse(Op op, const std::string& problem) {
  throw Error(ErrorCode::kInvalidArgument, fmt::format("{}: {}", name_of(op), problem));
}

void refuse_unlike(Op op, const Argument& first, const Argument& second) {
  for (const Argument& argument : {first, second}) {
    if (is_addressable(argument.buffer)) continue;
    refuse(op, fmt::format("`{}` has {} elements, but its address is null or not aligned for {}.",
                           argument.name, argument.buffer.count, name_of(argument.buffer.dtype)));
  }
  refuse(op, fmt::format("`{}` is {} in {} memory, but `{}` is {} in {} memory. The buffers of a "
                         "call must have one type and one device.",
                         first.name, name_of(first.buffer.dtype), name_of(first.buffer.device),
                         second.name, name_of(second.buffer.dtype), name_of(second.buffer.device)));
}

void refuse_count(Op op, const Argument& argument, std::size_t count, const char* why) {
  refuse(op, fmt::format("`{}` has {} elements, but needs {}: {}.", argument.name,
                         argument.buffer.count, count, why));
}

void refuse_overlap(Op op, const Argument& first, const Argument& second) {
  refuse(op, fmt::format("`{}` and `{}` overlap, and not as the call's in-place form allows. Pass "
                         "separate buffers.",
                         first.name, second.name));
}

void refuse_reduction(Op op, DType dtype, ReduceOp reduce_op) {
  if (!is_float8(dtype)) {
    refuse(op,
           fmt::format("{} has no reduction '{}'. Convert it to {} type first.", name_of(dtype),
                       name_of(reduce_op), is_bitwise(reduce_op) ? "an integer" : "a floating"));
  }
  refuse(op,
         fmt::format("{} cannot be reduced. Convert it to a wider type first.", name_of(dtype)));
}

void require_entry_per_rank(Op op, const char* name, std::size_t entries, int ranks) {
  if (entries == static_cast<std::size_t>(ranks)) return;
  refuse(op, fmt::format("`{}` has {} entries, but needs one for each of the {} ranks.", name,
                         entries, ranks));
}

void refuse_rank(Op op, const char* name, int rank, int ranks) {
  refuse(op, fmt::format("`{}` is {}, but the ranks are 0 to {}.", name, rank, ranks - 1));
}

}  // namespace weft::core
