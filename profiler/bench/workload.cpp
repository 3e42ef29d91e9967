#include "profiler/bench/workload.h"

#include <fmt/core.h>

#include "weft/error.h"

namespace weft::bench {
namespace {

const std::vector<Op>& all_ops() {
  static const std::vector<Op> ops = [] {
    std::vector<Op> found;
    for (const auto& family : {collective_ops(), fused_ops()}) {
      found.insert(found.end(), family.begin(), family.end());
    }
    return found;
  }();
  return ops;
}

}  // namespace

const Op& find_op(std::string_view name) {
  for (const Op& op : all_ops()) {
    if (name == op.name) return op;
  }
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("\"{}\" is not an op. Choose one of {}.", name, op_names()));
}

std::string op_names() {
  std::string names;
  for (const Op& op : all_ops()) names += fmt::format("{}{}", names.empty() ? "" : ", ", op.name);
  return names;
}

}  // namespace weft::bench
