#include "profiler/analysis/views.h"

#include "profiler/analysis/parallel.h"

namespace weft::analysis {

std::vector<RankView> view_ranks(const model::Run& run, const std::vector<RankWork>& work) {
  std::vector<RankView> views;
  views.reserve(work.size());
  for (std::size_t i = 0; i < work.size(); ++i) {
    views.push_back({run.labels, run.ranks[i], work[i]});
  }
  // Two jobs for each rank, so that even one rank keeps two cores busy.
  for_each_index(2 * views.size(), [&](std::size_t job) {
    RankView& view = views[job / 2];
    if (job % 2 == 0) {
      view.launches = find_launches(view.rank, view.labels, view.work);
    } else {
      view.activity = find_activity(view.rank, view.work);
    }
  });
  return views;
}

void set_window(std::vector<RankView>& views, const Collectives& collectives, Interval window) {
  for (std::size_t i = 0; i < views.size(); ++i) {
    Interval own = window;
    if (own.start_ns != kAllTime.start_ns) own.start_ns -= collectives.ranks[i].clock_offset_ns;
    if (own.end_ns != kAllTime.end_ns) own.end_ns -= collectives.ranks[i].clock_offset_ns;
    views[i].window = own;
  }
}

}  // namespace weft::analysis
