#include "profiler/analysis/intervals.h"

#include <algorithm>
#include <utility>

#include "profiler/analysis/sorting.h"

namespace weft::analysis {

IntervalSet::IntervalSet(std::vector<Interval> intervals) : intervals_(std::move(intervals)) {
  const auto starts_before = [](Interval a, Interval b) { return a.start_ns < b.start_ns; };
  if (!std::is_sorted(intervals_.begin(), intervals_.end(), starts_before)) {
    sort_by_merging_runs(intervals_, starts_before);
  }
  std::size_t kept = 0;
  for (const Interval next : intervals_) {
    if (next.end_ns <= next.start_ns) continue;
    if (kept > 0 && next.start_ns <= intervals_[kept - 1].end_ns) {
      intervals_[kept - 1].end_ns = std::max(intervals_[kept - 1].end_ns, next.end_ns);
    } else {
      intervals_[kept++] = next;
    }
  }
  intervals_.resize(kept);

  covered_before_ns_.reserve(kept + 1);
  covered_before_ns_.push_back(0);
  for (const Interval interval : intervals_) {
    covered_before_ns_.push_back(covered_before_ns_.back() + interval.length_ns());
  }
}

std::int64_t IntervalSet::covered_ns(Interval window) const {
  if (intervals_.empty() || window.end_ns <= window.start_ns) return 0;
  const auto covered_until = [this](std::int64_t time_ns) {
    const auto open = std::partition_point(intervals_.begin(), intervals_.end(),
                                           [&](Interval each) { return each.end_ns <= time_ns; });
    const bool inside = open != intervals_.end() && open->start_ns < time_ns;
    return covered_before_ns_[open - intervals_.begin()] + (inside ? time_ns - open->start_ns : 0);
  };
  return covered_until(window.end_ns) - covered_until(window.start_ns);
}

IntervalSet IntervalSet::intersect(const IntervalSet& other) const {
  std::vector<Interval> common;
  auto mine = intervals_.begin();
  auto theirs = other.intervals_.begin();
  while (mine != intervals_.end() && theirs != other.intervals_.end()) {
    if (const Interval both = mine->clipped_to(*theirs); both.length_ns() > 0) {
      common.push_back(both);
    }
    ++(mine->end_ns < theirs->end_ns ? mine : theirs);
  }
  return IntervalSet(std::move(common));
}

IntervalSet IntervalSet::subtract(const IntervalSet& other) const {
  std::vector<Interval> left;
  auto cut = other.intervals_.begin();
  for (Interval rest : intervals_) {
    for (; cut != other.intervals_.end() && cut->start_ns < rest.end_ns; ++cut) {
      if (cut->start_ns > rest.start_ns) left.push_back({rest.start_ns, cut->start_ns});
      rest.start_ns = std::max(rest.start_ns, cut->end_ns);
      if (cut->end_ns > rest.end_ns) break;  // It may cut the next interval too.
    }
    if (rest.start_ns < rest.end_ns) left.push_back(rest);
  }
  return IntervalSet(std::move(left));
}

}  // namespace weft::analysis
