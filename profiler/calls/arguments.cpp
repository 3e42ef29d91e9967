#include "profiler/calls/arguments.h"

#include <algorithm>

namespace weft::calls {

std::optional<FaultKind> disagreement(const Arguments& a, const Arguments& b) {
  if (!a.is_stated || !b.is_stated) return std::nullopt;
  const bool is_message = traits(a.op).is_message;
  if (a.op != b.op && !is_message) return FaultKind::kOp;
  if (a.dtype != b.dtype) return FaultKind::kType;
  if (is_message) {
    if (std::max(a.in_elems, a.out_elems) == std::max(b.in_elems, b.out_elems)) return std::nullopt;
    return FaultKind::kSize;
  }
  if (!traits(a.op).sizes_differ &&
      (a.in_elems != b.in_elems || a.out_elems != b.out_elems || a.in_splits != b.in_splits)) {
    return FaultKind::kSize;
  }
  if (a.peer != b.peer) return FaultKind::kRoot;
  if (a.reduction != b.reduction) return FaultKind::kReduction;
  return std::nullopt;
}

std::optional<int> position_in(std::span<const int> members, int rank) {
  const auto found = std::ranges::find(members, rank);
  if (found == members.end()) return std::nullopt;
  return static_cast<int>(found - members.begin());
}

std::int64_t total_of(std::span<const std::int64_t> splits) {
  constexpr std::int64_t kCeiling = std::int64_t{1} << 60;
  std::int64_t total = 0;
  for (const std::int64_t split : splits) total = std::min(total + split, kCeiling);
  return total;
}

bool rows_to_elements(std::span<std::int64_t> splits, std::int64_t elements) {
  const std::int64_t rows = total_of(splits);
  if (rows == 0 || elements % rows != 0) return false;
  for (std::int64_t& split : splits) split *= elements / rows;
  return true;
}

}  // namespace weft::calls
