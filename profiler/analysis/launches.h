#pragma once

#include <limits>
#include <vector>

#include "profiler/analysis/work.h"
#include "storage/model/run.h"

/// From device work back to the host code that asked for it. All of it takes n log n time.
namespace weft::analysis {

inline constexpr model::EventId kNoEvent = std::numeric_limits<model::EventId>::max();

/// For each of rank.tracks, whether it is a device's stream rather than a host's thread.
std::vector<bool> find_device_tracks(const model::Rank& rank, const model::LabelTable& labels,
                                     const RankWork& work);

/// For each event, the host call that launched it: the one of its process with its correlation id.
/// All the work of a graph has the graph's launch. kNoEvent for host events, and for work that was
/// queued before the capture began. A host's collective among device work is its own launch.
std::vector<model::EventId> find_launches(const model::Rank& rank, const model::LabelTable& labels,
                                          const RankWork& work);

/// Orders events by start, with the longer first, so that a range precedes what it encloses.
void sort_outermost_first(const model::Events& events, std::vector<model::EventId>& ids);

/// The slices that enclose some events of a rank, each on its own track.
class Nesting {
 public:
  /// Looks only around `wanted`, which may hold repeats and kNoEvent.
  Nesting(const model::Rank& rank, const model::LabelTable& labels,
          std::vector<model::EventId> wanted);

  /// The innermost slice that holds all of an event, or kNoEvent. Of two equal slices, the one that
  /// the source has first is the outer. `event` must be wanted, or enclose one that is.
  model::EventId parent(model::EventId event) const;

  /// The innermost of the event's parent, that one's parent and so on for which `is_match` holds.
  template <typename IsMatch>
  model::EventId innermost(model::EventId event, const IsMatch& is_match) const {
    if (event != kNoEvent) event = parent(event);
    while (event != kNoEvent && !is_match(event)) event = parent(event);
    return event;
  }

 private:
  std::vector<model::EventId> events_;  // Sorted.
  std::vector<model::EventId> parents_;
};

}  // namespace weft::analysis
