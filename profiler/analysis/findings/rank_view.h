#pragma once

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
  std::vector<model::EventId> launches;

  Interval time_of(model::EventId event) const { return interval_of(rank.events, event); }
  const model::Label& label_of(model::EventId event) const {
    return labels[rank.events.label[event]];
  }
  model::EventId launch_of(model::EventId event) const { return launches[event]; }
};

}  // namespace weft::analysis
