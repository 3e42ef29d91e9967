#include "profiler/analysis/whatif/rank_trace.h"

#include <algorithm>
#include <cmath>

namespace weft::analysis::whatif {

RankTrace::RankTrace(const RankView& rank, const Collectives& all)
    : view(rank),
      collectives(all),
      activity(rank.activity()),
      gemms(rank.events_of(Work::kCompute)) {
  std::erase_if(gemms, [&](EventId event) { return !view.role_of(event).is(Tag::kGemm); });
  sort_outermost_first(view.events, gemms);
}

std::vector<EventId>::const_iterator RankTrace::gemm_from(std::int64_t time_ns) const {
  return std::ranges::partition_point(
      gemms, [&](EventId gemm) { return view.events.start_ns[gemm] < time_ns; });
}

double exposed_transfer_ns(const Call& call) {
  if (call.busy_ns <= 0) return 0;
  return static_cast<double>(call.busy_ns - call.wait_ns.value_or(0)) *
         static_cast<double>(call.exposed_ns) / static_cast<double>(call.busy_ns);
}

Estimate estimate_of(double likely_ns, double low_ns, double high_ns) {
  return {std::llround(likely_ns), std::llround(std::min(low_ns, likely_ns)),
          std::llround(std::max(high_ns, likely_ns))};
}

}  // namespace weft::analysis::whatif
