#include "profiler/analysis/whatif/savings.h"

#include <algorithm>
#include <cmath>

#include "profiler/analysis/diff/noise.h"

namespace weft::analysis::whatif {
namespace {

std::int64_t mean_of_steps_ns(const std::vector<double>& times_ns) {
  return std::llround(std::max(mean_of(times_ns), 0.0));
}

}  // namespace

void Savings::add(const RankTrace& rank, const Period& period, const Site& site) {
  if (empty() || site.saving.ns > largest_.saving.ns) {
    largest_ = site;
    largest_.time = site.time.moved_by(rank.collectives.ranks[rank.view.index].clock_offset_ns);
    largest_rank_ = rank.view.index;
  }
  StepSaving& step = steps_[period.number];
  step.likely_ns += static_cast<double>(site.saving.ns);
  step.low_ns += static_cast<double>(site.saving.low_ns);
  step.high_ns += static_cast<double>(site.saving.high_ns);
  step.quickest_ns = std::min(step.quickest_ns, period.span.length_ns() - site.saving.ns);
  counts_[rank.view.index] += site.count;
  has_unknown_wait_ |= site.has_unknown_wait;
  has_unknown_shape_ |= site.has_unknown_shape;
  has_unknown_group_ |= site.has_unknown_group;
}

void Savings::settle(const std::map<std::int64_t, StepSpans>& spans, bool as_quickest,
                     Prediction& prediction) const {
  std::vector<double> before;
  std::vector<double> likely;
  std::vector<double> shortest;
  std::vector<double> longest;
  double total_saving_ns = 0;
  for (const auto& [number, saving] : steps_) {
    const StepSpans& step = spans.at(number);
    before.push_back(step.total_ns / step.ranks);
    likely.push_back((step.total_ns - saving.likely_ns) / step.ranks);
    if (as_quickest)
      likely.back() = std::min(likely.back(), static_cast<double>(saving.quickest_ns));
    shortest.push_back(std::min(likely.back(), (step.total_ns - saving.high_ns) / step.ranks));
    longest.push_back((step.total_ns - saving.low_ns) / step.ranks);
    total_saving_ns += before.back() - likely.back();
  }
  prediction.steps = std::ssize(steps_);
  prediction.before_ns = mean_of_steps_ns(before);
  prediction.after = {mean_of_steps_ns(likely), mean_of_steps_ns(shortest),
                      mean_of_steps_ns(longest)};
  prediction.total_saving_ns = std::llround(total_saving_ns);

  for (const auto& [rank, count] : counts_) {
    prediction.ranks.push_back(rank);
    prediction.count = std::max(prediction.count, count);
  }
  for (const EventId event : largest_.events) {
    prediction.evidence.push_back({largest_rank_, event});
  }
  prediction.window = largest_.time;
  if (has_unknown_wait_) {
    prediction.caveat += " Without the other ranks' traces, waiting counts as transfer.";
  }
  if (has_unknown_shape_) prediction.caveat += " The trace lacks the GEMM's shape.";
  if (has_unknown_group_) prediction.caveat += " The group's size is a guess.";
}

}  // namespace weft::analysis::whatif
