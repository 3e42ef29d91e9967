#include "profiler/analysis/breakdown.h"

#include <algorithm>
#include <utility>

namespace weft::analysis {
namespace {

class TimeDivider {
 public:
  TimeDivider(const model::Rank& rank, const RankWork& work, const Activity& activity)
      : work_(work),
        activity_(activity),
        copies_(alone(rank, Work::kLocalCopy)),
        unknown_(alone(rank, Work::kUnknown).subtract(copies_)) {}

  Breakdown divide(Interval span) const {
    Breakdown time{.span = span,
                   .exposed_comm_ns = activity_.exposed.covered_ns(span),
                   .copy_ns = copies_.covered_ns(span),
                   .unknown_ns = unknown_.covered_ns(span),
                   .unprofiled_ns = work_.unprofiled.covered_ns(span)};
    time.overlapped_ns = activity_.communication.covered_ns(span) - time.exposed_comm_ns;
    time.compute_only_ns = activity_.compute.covered_ns(span) - time.overlapped_ns;
    time.idle_ns = time.span_ns() - time.compute_only_ns - time.overlapped_ns -
                   time.exposed_comm_ns - time.copy_ns - time.unknown_ns;
    return time;
  }

 private:
  /// Work of this kind with neither compute nor communication beside it.
  IntervalSet alone(const model::Rank& rank, Work kind) const {
    std::vector<Interval> pieces;
    for (std::size_t event = 0; event < work_.events.size(); ++event) {
      if (work_.events[event] == kind) pieces.push_back(interval_of(rank.events, event));
    }
    return IntervalSet(std::move(pieces)).subtract(activity_.compute).subtract(activity_.exposed);
  }

  const RankWork& work_;
  const Activity& activity_;
  IntervalSet copies_;
  IntervalSet unknown_;
};

}  // namespace

Breakdown break_down(const model::Rank& rank, const RankWork& work, const Activity& activity,
                     Interval window) {
  std::optional<Interval> span;
  for (std::size_t event = 0; event < work.events.size(); ++event) {
    const Interval piece = interval_of(rank.events, event);
    if (work.events[event] != Work::kNone && piece.touches(window)) extend(span, piece);
  }
  return span ? TimeDivider(rank, work, activity).divide(span->clipped_to(window)) : Breakdown{};
}

std::vector<StepBreakdown> break_down_steps(const model::Rank& rank, const RankWork& work,
                                            const Activity& activity, const RankSteps& steps,
                                            Interval window) {
  if (steps.steps.empty()) return {};
  const TimeDivider divider(rank, work, activity);
  std::vector<StepBreakdown> rows;
  for (const Step& step : steps.steps) {
    if (!step.time.touches(window)) continue;
    const Interval span = step.time.clipped_to(window);
    Breakdown time = divider.divide(span);
    // A step's range shows that the profiler was on, before its first work and after its last.
    time.idle_ns += std::exchange(time.unprofiled_ns, 0);
    rows.push_back({step.number, step.range, step.host, time, step.is_whole && span == step.time});
  }
  return rows;
}

}  // namespace weft::analysis
