#include "profiler/analysis/figures/breakdown.h"

#include <algorithm>
#include <utility>

namespace weft::analysis {
namespace {

class TimeDivider {
 public:
  explicit TimeDivider(const RankView& view)
      : view_(view),
        activity_(view.activity()),
        copies_(alone(Work::kLocalCopy)),
        unknown_(alone(Work::kUnknown).subtract(copies_)) {}

  Breakdown divide(Interval span) const {
    Breakdown time{.span = span,
                   .exposed_comm_ns = activity_.exposed.covered_ns(span),
                   .copy_ns = copies_.covered_ns(span),
                   .unknown_ns = unknown_.covered_ns(span),
                   .unprofiled_ns = view_.unprofiled.covered_ns(span)};
    time.overlapped_ns = activity_.communication.covered_ns(span) - time.exposed_comm_ns;
    time.compute_only_ns = activity_.compute.covered_ns(span) - time.overlapped_ns;
    time.idle_ns = time.span_ns() - time.compute_only_ns - time.overlapped_ns -
                   time.exposed_comm_ns - time.copy_ns - time.unknown_ns;
    return time;
  }

 private:
  /// Work of this kind with neither compute nor communication beside it.
  IntervalSet alone(Work kind) const {
    std::vector<Interval> pieces;
    for (const EventId event : view_.events_of(kind)) pieces.push_back(view_.time_of(event));
    return IntervalSet(std::move(pieces)).subtract(activity_.compute).subtract(activity_.exposed);
  }

  const RankView& view_;
  const Activity& activity_;
  IntervalSet copies_;
  IntervalSet unknown_;
};

}  // namespace

std::optional<double> RankFigures::overlap_pct() const {
  if (comm_ns == 0) return std::nullopt;
  return 100 * static_cast<double>(overlapped_ns) / static_cast<double>(comm_ns);
}

RankTimes break_down(const RankView& view, const RankSteps& steps, Interval window) {
  const TimeDivider divider(view);
  std::int64_t count = 0;
  std::optional<Interval> worked;
  for (EventId event = 0; event < view.work.size(); ++event) {
    if (view.work[event] == Work::kNone || !view.time_of(event).touches(window)) continue;
    ++count;
    extend(worked, view.time_of(event));
  }
  const Breakdown all = worked ? divider.divide(worked->clipped_to(window)) : Breakdown{};
  RankTimes times{{view.rank.number, view.basis, view.on_device() ? count : 0, all.span_ns(),
                   all.compute_ns(), all.comm_ns(), all.overlapped_ns},
                  all};
  for (const Step& step : steps.steps) {
    if (!step.time.touches(window)) continue;
    const Interval span = step.time.clipped_to(window);
    Breakdown time = divider.divide(span);
    // A step's range shows that the profiler was on, before its first work and after its last.
    time.idle_ns += std::exchange(time.unprofiled_ns, 0);
    times.steps.push_back(
        {step.number, step.range, step.host, time, step.is_whole && span == step.time});
  }
  return times;
}

std::vector<RankFigures> measure(const Analysis& analysis) {
  std::vector<RankFigures> figures(analysis.ranks().size());
  analysis.ranks().for_each(
      [&](const RankView& view) { figures[view.index] = break_down(view, {}).figures; });
  return figures;
}

}  // namespace weft::analysis
