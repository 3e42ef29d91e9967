#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace weft::analysis {

/// The index of std::partition_point, in time that grows with the log of its distance from `hint`.
/// Traces are nearly sorted, so the last answer is a good hint for the next.
template <typename Item, typename IsBefore>
std::size_t partition_point_near(const std::vector<Item>& items, std::size_t hint,
                                 const IsBefore& is_before) {
  std::size_t low = std::min(hint, items.size());
  std::size_t high = low;
  for (std::size_t stride = 1; high < items.size() && is_before(items[high]); stride *= 2) {
    low = high + 1;
    high = std::min(high + stride, items.size());
  }
  for (std::size_t stride = 1; low > 0 && !is_before(items[low - 1]); stride *= 2) {
    high = low - 1;
    low -= std::min(low, stride);
  }
  return std::partition_point(items.data() + low, items.data() + high, is_before) - items.data();
}

}  // namespace weft::analysis
