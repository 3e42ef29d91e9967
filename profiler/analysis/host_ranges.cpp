#include "profiler/analysis/host_ranges.h"

namespace weft::analysis {

void add_host_ranges(const RankView& view, const RankSteps& steps, const IntervalSet& periods,
                     std::vector<RangeTotal>& totals) {
  const model::Events& events = view.rank.events;
  const std::vector<bool> on_device = find_device_tracks(view.rank, view.labels, view.work);
  std::vector<std::uint8_t> is_range;
  for (const model::Label& label : view.labels) {
    is_range.push_back(model::is_slice(label.phase) && label.category != "Trace");
  }
  for (const Step& step : steps.steps) {
    if (step.range != kNoEvent) is_range[events.label[step.range]] = 0;
  }
  totals.resize(view.labels.size());
  for (std::size_t event = 0; event < events.size(); ++event) {
    const model::LabelId label = events.label[event];
    const std::int64_t start_ns = events.start_ns[event];
    if (is_range[label] == 0 || on_device[events.track[event]] ||
        view.work.events[event] != Work::kNone ||
        periods.covered_ns({start_ns, start_ns + 1}) == 0) {
      continue;
    }
    totals[label] = {label, totals[label].calls + 1,
                     totals[label].total_ns + events.duration_ns[event]};
  }
}

}  // namespace weft::analysis
