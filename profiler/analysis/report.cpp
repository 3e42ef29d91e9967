#include "profiler/analysis/report.h"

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

RankReport report_rank(const model::Rank& rank, const RankWork& work, Interval window) {
  const Activity activity = find_activity(rank, work);
  KernelTally tally;
  for (std::size_t event = 0; event < work.events.size(); ++event) {
    const Work kind = work.events[event];
    const Interval whole = interval_of(rank.events, event);
    if (kind == Work::kNone || !whole.touches(window)) continue;
    const Interval part = whole.clipped_to(window);
    tally.add({rank.events.label[event], kind, 1, part.length_ns(),
               kind == Work::kCommunication ? activity.exposed.covered_ns(part) : 0});
  }
  return {measure(rank, work, activity, window), tally.ranked()};
}

}  // namespace

Report make_report(const model::Run& run, Interval window) {
  const std::vector<RankWork> work = classify(run);
  Report report;
  KernelTally tally;
  for (std::size_t i = 0; i < work.size(); ++i) {
    report.ranks.push_back(report_rank(run.ranks[i], work[i], window));
    for (const KernelTotal& kernel : report.ranks.back().kernels) tally.add(kernel);
  }
  report.kernels = tally.ranked();
  return report;
}

}  // namespace weft::analysis
