#pragma once

#include <optional>
#include <vector>

#include "profiler/analysis/launches.h"
#include "profiler/analysis/overlap.h"

namespace weft::analysis {

/// A rank, with what several analyses need to know of it. The run must outlive it.
struct RankView {
  const model::LabelTable& labels;
  const model::Rank& rank;
  const RankWork& work;
  Activity activity;
  Interval window = kAllTime;  ///< On the rank's own clock.
  mutable std::optional<std::vector<model::EventId>> found_launches;

  Interval time_of(model::EventId event) const { return interval_of(rank.events, event); }
  const model::Label& label_of(model::EventId event) const {
    return labels[rank.events.label[event]];
  }
  model::EventId launch_of(model::EventId event) const {
    if (!found_launches) found_launches = find_launches(rank, labels, work);
    return (*found_launches)[event];
  }
};

}  // namespace weft::analysis
