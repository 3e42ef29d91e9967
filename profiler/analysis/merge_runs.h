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

}  // namespace weft::analysis
