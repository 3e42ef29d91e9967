#include "profiler/analysis/breakdown.h"

#include <algorithm>
#include <utility>

namespace weft::analysis {
namespace {

/// Gathers pieces of work by kind.
class WorkPieces {
 public:
  void add(Work work, Interval piece) {
    stretch(piece);
    if (work == Work::kCompute) compute_.push_back(piece);
    if (work == Work::kCommunication) communication_.push_back(piece);
    if (work == Work::kLocalCopy) copies_.push_back(piece);
  }
  void stretch(Interval piece) { extend(span_, piece); }
  bool empty() const { return !span_; }

  Breakdown divide(Interval window) && {
    Activity activity{IntervalSet(std::move(compute_)), IntervalSet(std::move(communication_)), {}};
    activity.exposed = activity.communication.subtract(activity.compute);
    return std::move(*this).divide(activity, window);
  }

  Breakdown divide(const Activity& activity, Interval window) && {
    if (!span_) return {};
    Breakdown time{.span = span_->clipped_to(window)};
    time.exposed_comm_ns = activity.exposed.covered_ns(window);
    time.overlapped_ns = activity.communication.covered_ns(window) - time.exposed_comm_ns;
    time.compute_only_ns = activity.compute.covered_ns(window) - time.overlapped_ns;
    const IntervalSet copies(std::move(copies_));
    for (const Interval copy : copies.intervals()) {
      const Interval part = copy.clipped_to(window);
      time.copy_ns +=
          part.length_ns() - activity.compute.covered_ns(part) - activity.exposed.covered_ns(part);
    }
    time.idle_ns = time.span_ns() - time.compute_only_ns - time.overlapped_ns -
                   time.exposed_comm_ns - time.copy_ns;
    return time;
  }

 private:
  std::optional<Interval> span_;
  std::vector<Interval> compute_;
  std::vector<Interval> communication_;
  std::vector<Interval> copies_;
};

}  // namespace

Breakdown break_down(const model::Rank& rank, const RankWork& work, const Activity& activity,
                     Interval window) {
  WorkPieces pieces;
  for (std::size_t event = 0; event < work.events.size(); ++event) {
    if (work.events[event] == Work::kNone) continue;
    const Interval piece = interval_of(rank.events, event);
    if (!piece.touches(window)) continue;
    if (work.events[event] == Work::kLocalCopy) pieces.add(Work::kLocalCopy, piece);
    pieces.stretch(piece);
  }
  return std::move(pieces).divide(activity, window);
}

std::vector<StepBreakdown> break_down_steps(const model::Rank& rank, const RankWork& work,
                                            const RankSteps& steps, Interval window) {
  if (steps.steps.empty()) return {};
  std::vector<WorkPieces> pieces(steps.steps.size());
  for (std::size_t event = 0; event < work.events.size(); ++event) {
    if (work.events[event] == Work::kNone || steps.owners[event] == kNoStep) continue;
    const Interval piece = work.time_of(rank.events, event);
    if (piece.touches(window)) pieces[steps.owners[event]].add(work.events[event], piece);
  }
  std::vector<StepBreakdown> rows;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Step& step = steps.steps[i];
    if (pieces[i].empty() && !step.host.touches(window)) continue;
    rows.push_back({step.number, step.range, step.host, std::move(pieces[i]).divide(window)});
  }
  return rows;
}

}  // namespace weft::analysis
