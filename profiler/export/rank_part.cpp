#include "profiler/export/rank_part.h"

#include <algorithm>

namespace weft::writers {

std::vector<RankPart> parts_of(const analysis::Analysis& analysis, analysis::Interval window) {
  const auto moves = [](const analysis::RankCalls& rank) {
    return rank.clock_offset_ns != 0 || !rank.drift.empty();
  };
  const bool any_moves = (analysis.run().ranks.size() > 1 || analysis.run().whole_clock) &&
                         std::ranges::any_of(analysis.collectives()->ranks, moves);
  std::vector<RankPart> parts;
  for (const analysis::RankView& view : analysis.ranks().views()) {
    if (!view.is_shown) continue;
    parts.push_back(
        {view, any_moves ? &analysis.collectives()->ranks[view.index] : nullptr, window});
  }
  return parts;
}

std::int64_t first_time_ns(const std::vector<RankPart>& parts) {
  std::optional<analysis::Interval> span;
  for (const RankPart& part : parts) {
    for (model::EventId event = 0; event < part.view.events.size(); ++event) {
      if (part.holds(event)) extend(span, part.time_of(event));
    }
  }
  return span ? span->start_ns : 0;
}

}  // namespace weft::writers
