#include "profiler/analysis/findings/narrowing.h"

#include <algorithm>
#include <utility>

#include "profiler/analysis/collectives/survey.h"
#include "profiler/analysis/device_mark.h"

namespace weft::analysis {

Collectives narrow_collectives(const model::Run& run, const std::vector<RankView>& views,
                               Collectives all, Interval window) {
  const auto is_outside = [&](const Collective& one) {
    const auto shown = [&](CallRef ref) { return is_shown(run.ranks[ref.rank_index]); };
    return !one.time.touches(window) || std::ranges::none_of(one.calls, shown);
  };
  if (std::erase_if(all.matched, is_outside) == 0) return all;
  for (RankCalls& rank : all.ranks) {
    for (Call& call : rank.calls) call.collective = kNoIndex;
  }
  all.compared_ns = all.wait_ns = all.bubble_ns = 0;
  for (std::uint32_t index = 0; index < all.matched.size(); ++index) {
    const Collective& collective = all.matched[index];
    for (const CallRef ref : collective.calls) {
      Call& call = all.ranks[ref.rank_index].calls[ref.call];
      call.collective = index;
      if (!call.wait_ns) continue;
      all.compared_ns += call.busy_ns;
      (collective.is_point_to_point ? all.bubble_ns : all.wait_ns) += *call.wait_ns;
    }
  }
  all.totals = total_collectives(all);
  all.late_ranks.clear();
  Survey survey{.run = run, .views = views, .result = std::move(all)};
  find_late_ranks(survey);
  return std::move(survey.result);
}

}  // namespace weft::analysis
