#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "storage/model/run.h"

namespace weft::analysis {

/// [start_ns, end_ns)
struct Interval {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;

  std::int64_t length_ns() const { return end_ns - start_ns; }
  /// The part within `window`; of no length if there is none.
  Interval clipped_to(Interval window) const {
    const std::int64_t start = std::max(start_ns, window.start_ns);
    return {start, std::max(start, std::min(end_ns, window.end_ns))};
  }
  /// Whether any of it lies in `window`. Something of no length lies at its start.
  bool touches(Interval window) const {
    return start_ns < window.end_ns && (end_ns > window.start_ns || start_ns == window.start_ns);
  }
  Interval moved_by(std::int64_t ns) const { return {start_ns + ns, end_ns + ns}; }
  bool operator==(const Interval&) const = default;
};

inline constexpr Interval kAllTime = {std::numeric_limits<std::int64_t>::min() / 2,
                                      std::numeric_limits<std::int64_t>::max() / 2};

/// Makes `span` hold `part` too.
inline void extend(std::optional<Interval>& span, Interval part) {
  const Interval before = span.value_or(part);
  span = {std::min(before.start_ns, part.start_ns), std::max(before.end_ns, part.end_ns)};
}

inline Interval interval_of(const model::Events& events, std::size_t event) {
  return {events.start_ns[event], events.end_ns(event)};
}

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
