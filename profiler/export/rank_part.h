#pragma once

#include <vector>

#include "profiler/analysis/analysis.h"

namespace weft::writers {

/// What an export holds of one rank: the chosen events, on the aligned clock, cut to the window.
struct RankPart {
  const analysis::RankView& view;
  const analysis::RankCalls* clock = nullptr;  ///< Null if no rank's times move.
  analysis::Interval window;

  /// Both ends follow a drifting clock, so that ranges still nest.
  analysis::Interval aligned(analysis::Interval own) const {
    if (clock == nullptr) return own;
    return {own.start_ns + clock->offset_at(own.start_ns),
            own.end_ns + clock->offset_at(own.end_ns)};
  }
  bool holds(model::EventId event) const {
    return view.is_chosen(event) && aligned(view.time_of(event)).touches(window);
  }
  analysis::Interval time_of(model::EventId event) const {
    return aligned(view.time_of(event)).clipped_to(window);
  }
};

/// Of the ranks that are shown.
std::vector<RankPart> parts_of(const analysis::Analysis& analysis, analysis::Interval window);

/// The start of the first event; 0 if there is none.
std::int64_t first_time_ns(const std::vector<RankPart>& parts);

}  // namespace weft::writers
