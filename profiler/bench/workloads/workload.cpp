#include "profiler/bench/workloads/workload.h"

#include <fmt/format.h>

#include <numeric>

#include "weft/error.h"

namespace weft::bench {
namespace {

const std::vector<Op>& all_ops() {
  static const std::vector<Op> ops = [] {
    std::vector<Op> found;
    for (const auto& family : {collective_ops(), fused_ops(), attention_ops()}) {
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

std::vector<std::size_t> share_out(std::int64_t total, std::span<const std::int64_t> weights) {
  const std::int64_t all = std::accumulate(weights.begin(), weights.end(), std::int64_t{0});
  std::vector<std::size_t> parts;
  std::int64_t weight_so_far = 0;
  std::int64_t given = 0;
  for (const std::int64_t weight : weights) {
    weight_so_far += weight;
    const std::int64_t end = total / all * weight_so_far + total % all * weight_so_far / all;
    parts.push_back(end - given);
    given = end;
  }
  return parts;
}

std::string op_names() {
  std::string names;
  for (const Op& op : all_ops()) names += fmt::format("{}{}", names.empty() ? "" : ", ", op.name);
  return names;
}

}  // namespace weft::bench
