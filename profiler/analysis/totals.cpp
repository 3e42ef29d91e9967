#include "profiler/analysis/totals.h"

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

std::vector<KernelTotal> total_kernels(const model::Rank& rank, const RankWork& work,
                                       const Activity& activity, Interval window) {
  KernelTally tally;
  for (std::size_t event = 0; event < work.events.size(); ++event) {
    const Work kind = work.events[event];
    const Interval whole = interval_of(rank.events, event);
    if (kind == Work::kNone || !whole.touches(window)) continue;
    const Interval part = whole.clipped_to(window);
    tally.add({rank.events.label[event], kind, 1, part.length_ns(),
               kind == Work::kCommunication ? activity.exposed.covered_ns(part) : 0});
  }
  return tally.ranked();
}

std::vector<KernelTotal> merge_kernels(const std::vector<KernelTotal>& parts) {
  KernelTally tally;
  for (const KernelTotal& part : parts) tally.add(part);
  return tally.ranked();
}

}  // namespace weft::analysis
