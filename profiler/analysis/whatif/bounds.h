#pragma once

#include "profiler/analysis/whatif/rank_trace.h"

namespace weft::analysis::whatif {

/// The most that one rank could gain in a span of time.
class Bounds {
 public:
  explicit Bounds(const RankTrace& rank);

  /// Its exposed waiting in collectives. Pipeline messages do not count.
  Site without_waiting(Interval span) const;
  /// Its exposed communication, as far as there is compute to hide it behind.
  Site with_perfect_overlap(Interval span) const;

 private:
  Site site_in(Interval span, std::int64_t (*weight)(const Call&)) const;

  const RankTrace* rank_;
  IntervalSet exposed_waits_;
};

}  // namespace weft::analysis::whatif
