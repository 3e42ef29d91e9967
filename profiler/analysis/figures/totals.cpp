#include "profiler/analysis/figures/totals.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <unordered_map>

namespace weft::analysis {
namespace {

std::int64_t saturating_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? std::numeric_limits<std::int64_t>::max() : sum;
}

class KernelTally {
 public:
  void add(const KernelTotal& part) {
    KernelTotal& total = totals_[part.label];
    total = {part.label, part.work, total.calls + part.calls,
             saturating_sum(total.total_ns, part.total_ns),
             saturating_sum(total.exposed_ns, part.exposed_ns)};
  }

  std::vector<KernelTotal> ranked() const {
    std::vector<KernelTotal> totals;
    totals.reserve(totals_.size());
    for (const auto& entry : totals_) totals.push_back(entry.second);
    std::sort(totals.begin(), totals.end(), [](const KernelTotal& a, const KernelTotal& b) {
      return std::tie(b.exposed_ns, b.total_ns, a.label) <
             std::tie(a.exposed_ns, a.total_ns, b.label);
    });
    return totals;
  }

 private:
  std::unordered_map<model::LabelId, KernelTotal> totals_;
};

}  // namespace

std::vector<KernelTotal> total_kernels(const RankView& view, Interval window) {
  const IntervalSet& exposed = view.activity().exposed;
  KernelTally tally;
  for (EventId event = 0; event < view.work.size(); ++event) {
    const Work kind = view.work[event];
    const Interval whole = view.time_of(event);
    if (kind == Work::kNone || !whole.touches(window)) continue;
    const Interval part = whole.clipped_to(window);
    tally.add({view.events.label[event], kind, 1, part.length_ns(),
               kind == Work::kCommunication ? exposed.covered_ns(part) : 0});
  }
  return tally.ranked();
}

std::vector<KernelTotal> merge_kernels(const std::vector<KernelTotal>& parts) {
  KernelTally tally;
  for (const KernelTotal& part : parts) tally.add(part);
  return tally.ranked();
}

void add_host_ranges(const RankView& view, const RankSteps& steps, const IntervalSet& periods,
                     std::vector<RangeTotal>& totals) {
  const model::Events& events = view.events;
  const std::vector<bool>& on_device = view.device_tracks();
  std::vector<std::uint8_t> is_range;
  for (const Role& role : view.roles) {
    is_range.push_back(role.is_slice && role.category != Category::kCapture);
  }
  for (const Step& step : steps.steps) {
    if (step.range != kNoEvent) is_range[events.label[step.range]] = 0;
  }
  totals.resize(is_range.size());
  for (EventId event = 0; event < events.size(); ++event) {
    const model::LabelId label = events.label[event];
    const std::int64_t start_ns = events.start_ns[event];
    if (is_range[label] == 0 || on_device[events.track[event]] || view.work[event] != Work::kNone ||
        !view.is_chosen(event) || periods.covered_ns({start_ns, start_ns + 1}) == 0) {
      continue;
    }
    totals[label] = {label, totals[label].calls + 1,
                     totals[label].total_ns + events.duration_ns[event]};
  }
}

}  // namespace weft::analysis
