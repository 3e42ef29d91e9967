#pragma once

#include <functional>
#include <vector>

#include "profiler/analysis/ranks/rank_view.h"

/// From device work back to the host code that asked for it. All of it takes n log n time.
namespace weft::analysis {

/// By event. RankView::launch_of() keeps the result.
std::vector<EventId> find_launches(const RankView& view);

struct Launch {
  EventId call = 0;
  EventId work = 0;
};

/// Only those with one of these correlation ids, which is quick and keeps nothing.
std::vector<Launch> find_launches_of(const RankView& view, std::vector<std::int64_t> ids);

/// For each of `work`, the innermost range with a wanted role around its launch, or kNoEvent.
std::vector<EventId> find_launching_ranges(const RankView& view, const std::vector<EventId>& work,
                                           const std::function<bool(const Role&)>& is_wanted);

/// The slices that enclose some events of a rank, each on its own track.
class Nesting {
 public:
  /// Looks only around `wanted`, which may hold repeats and kNoEvent.
  Nesting(const RankView& view, std::vector<EventId> wanted);

  /// The innermost slice that holds all of an event, or kNoEvent. Of two equal slices, the one that
  /// the source has first is the outer. `event` must be wanted, or enclose one that is.
  EventId parent(EventId event) const;

 private:
  std::vector<EventId> events_;  // Sorted.
  std::vector<EventId> parents_;
};

}  // namespace weft::analysis
