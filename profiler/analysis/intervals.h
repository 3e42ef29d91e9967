#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace weft::analysis {

/// [start_ns, end_ns)
struct Interval {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;

  std::int64_t length_ns() const { return end_ns - start_ns; }
  bool operator==(const Interval&) const = default;
};

inline constexpr Interval kAllTime = {std::numeric_limits<std::int64_t>::min() / 2,
                                      std::numeric_limits<std::int64_t>::max() / 2};

/// A set of moments: sorted, disjoint intervals with prefix sums.
class IntervalSet {
 public:
  IntervalSet() = default;
  /// The union of `intervals`, in any order.
  explicit IntervalSet(std::vector<Interval> intervals);

  const std::vector<Interval>& intervals() const { return intervals_; }
  /// How much of `window` the set covers, in logarithmic time.
  std::int64_t covered_ns(Interval window = kAllTime) const;

  IntervalSet intersect(const IntervalSet& other) const;
  IntervalSet subtract(const IntervalSet& other) const;

 private:
  std::vector<Interval> intervals_;
  std::vector<std::int64_t> covered_before_ns_;
};

}  // namespace weft::analysis
