#include "profiler/timeline/index/packed_ids.h"

#include <algorithm>

namespace weft::timeline {

PackedIds::PackedIds(std::span<const model::EventId> ids) : size_(ids.size()) {
  groups_.reserve((size_ + kGroupSize - 1) / kGroupSize);
  for (std::size_t first = 0; first < size_; first += kGroupSize) {
    const auto part = ids.subspan(first, std::min(kGroupSize, size_ - first));
    const auto [lowest, highest] = std::minmax_element(part.begin(), part.end());
    Group group = {bytes_.size(), *lowest};
    while (std::uint64_t{*highest - *lowest} >> (8 * group.width) != 0) ++group.width;
    for (const model::EventId id : part) {
      for (std::uint32_t i = 0; i < group.width; ++i) {
        bytes_.push_back(static_cast<std::uint8_t>((id - group.lowest) >> (8 * i)));
      }
    }
    groups_.push_back(group);
  }
  bytes_.shrink_to_fit();
}

}  // namespace weft::timeline
