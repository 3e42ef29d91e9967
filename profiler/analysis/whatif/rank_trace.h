#pragma once

#include <optional>
#include <vector>

#include "profiler/analysis/ranks/rank_view.h"
#include "profiler/analysis/whatif/whatif.h"

namespace weft::analysis::whatif {

/// One rank, as each what-if sees it. Times are on its own clock.
struct RankTrace {
  RankTrace(const RankView& rank, const Collectives& all);

  const RankView& view;
  const Collectives& collectives;
  const Activity& activity;
  std::vector<EventId> gemms;  ///< By start.

  const std::vector<Call>& calls() const { return collectives.ranks[view.index].calls; }
  /// The first of `gemms` that starts at or after `time_ns`.
  std::vector<EventId>::const_iterator gemm_from(std::int64_t time_ns) const;
};

/// One place where a change would apply.
struct Site {
  std::size_t first_call = 0;  ///< It has `count` calls from this one.
  Interval time;
  Estimate saving;
  std::int64_t count = 1;
  std::vector<EventId> events;
  bool has_unknown_wait = false;
  bool has_unknown_shape = false;
  bool has_unknown_group = false;
  std::uint32_t rank = 0;
  bool is_measured = false;  ///< It lies in a whole step.
};

/// Of the call's time beyond its wait for peers, the part with no compute beside it.
double exposed_transfer_ns(const Call& call);

/// Rounds three savings, and makes sure that the range holds the middle one.
Estimate estimate_of(double likely_ns, double low_ns, double high_ns);

}  // namespace weft::analysis::whatif
