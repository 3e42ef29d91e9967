#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace weft::analysis {

/// std::stable_sort, but quicker on a few long sorted runs, which is what traces are.
template <typename Item, typename Less>
void sort_by_merging_runs(std::vector<Item>& items, const Less& less) {
  constexpr std::size_t kShortestMeanRun = 16;
  std::vector<typename std::vector<Item>::iterator> bounds = {items.begin()};
  while (bounds.back() != items.end()) {
    bounds.push_back(std::is_sorted_until(bounds.back(), items.end(), less));
    if (bounds.size() > 2 + items.size() / kShortestMeanRun) {
      return std::stable_sort(items.begin(), items.end(), less);
    }
  }
  const std::size_t runs = bounds.size() - 1;
  for (std::size_t width = 1; width < runs; width *= 2) {
    for (std::size_t first = 0; first + width < runs; first += 2 * width) {
      const auto middle = bounds[first + width];
      const auto end = bounds[std::min(first + 2 * width, runs)];
      // Only the stretch in which the two interleave has to move.
      std::inplace_merge(std::upper_bound(bounds[first], middle, *middle, less), middle,
                         std::lower_bound(middle, end, middle[-1], less), less);
    }
  }
}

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
