#include "profiler/analysis/collectives/small_runs.h"

#include <algorithm>

namespace weft::analysis {
namespace {

/// Up to here a call's fixed cost counts for more than its bytes. The time is for an unknown size.
constexpr std::int64_t kSmallCallBytes = 64 * 1024L;
constexpr std::int64_t kSmallTransferNs = 50'000;
/// More than this between two calls is real work, which may need the first one's result.
constexpr std::int64_t kTrivialComputeNs = 10'000;

bool is_small_all_reduce(const Call& call) {
  if (call.op != Op::kAllReduce) return false;
  return call.bytes ? *call.bytes <= kSmallCallBytes
                    : call.busy_ns - call.wait_ns.value_or(0) <= kSmallTransferNs;
}

}  // namespace

bool continues_small_run(const Call& last, const Call& next, const IntervalSet& compute) {
  if (!is_small_all_reduce(last) || !is_small_all_reduce(next) || last.group != next.group ||
      last.dtype != next.dtype) {
    return false;
  }
  const Interval gap{last.time.end_ns, std::max(last.time.end_ns, next.time.start_ns)};
  return compute.covered_ns(gap) <= kTrivialComputeNs;
}

}  // namespace weft::analysis
