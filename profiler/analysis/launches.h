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
/// queued before the capture began.
std::vector<model::EventId> find_launches(const model::Rank& rank, const model::LabelTable& labels,
                                          const RankWork& work);

/// Orders events by start, with the longer first, so that a range precedes what it encloses.
void sort_outermost_first(const model::Events& events, std::vector<model::EventId>& ids);

/// Which slices enclose which, on each track of a rank.
class Nesting {
 public:
  Nesting(const model::Rank& rank, const model::LabelTable& labels);

  /// The innermost slice of the event's track that holds all of it, or kNoEvent. Of two equal
  /// slices, the one that the source has first is the outer.
  model::EventId parent(model::EventId event) const { return parents_[event]; }
  /// Its parent, that one's parent, and so on.
  std::vector<model::EventId> enclosing(model::EventId event) const;

 private:
  std::vector<model::EventId> parents_;
};

}  // namespace weft::analysis
