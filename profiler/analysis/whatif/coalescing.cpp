// One call in place of many pays their fixed cost once. That cost is what is left of a call's
// transfer time when its bytes have moved at a good link's rate.

#include "profiler/analysis/whatif/pairs.h"

#include <algorithm>
#include <span>

#include "profiler/analysis/collectives/small_runs.h"

namespace weft::analysis::whatif {
namespace {

constexpr double kMostFixedNs = 250'000;  // The rest of a slower call is taken for a slow link.
// Well under what shared memory and NVLink carry, so that moving is never taken for a fixed cost.
constexpr double kHostBytesPerNs = 2;
constexpr double kDeviceBytesPerNs = 20;
// The range's low end: a network in place of that link, and half the fixed cost stays.
constexpr double kSlowLinkFactor = 10;
constexpr double kLeastSparedShare = 0.5;

bool can_join(const RankTrace& rank, const Call& last, const Call& next) {
  return last.step == next.step && continues_small_run(last, next, rank.activity.compute) &&
         rank.gemm_from(next.time.start_ns) <= rank.gemm_from(last.time.end_ns);
}

double fixed_cost_ns(std::span<const Call> calls, double bytes_per_ns) {
  double total_ns = 0;
  for (const Call& call : calls) {
    const double moving_ns = static_cast<double>(call.bytes.value_or(0)) / bytes_per_ns;
    total_ns += std::clamp(exposed_transfer_ns(call) - moving_ns, 0.0, kMostFixedNs);
  }
  return total_ns;
}

Site site_of_run(const RankTrace& rank, std::span<const Call> run) {
  const double rate = !rank.view.on_device() ? kHostBytesPerNs : kDeviceBytesPerNs;
  const std::span<const Call> spared = run.subspan(1);
  const Interval rest{run[0].time.end_ns, std::max(run[0].time.end_ns, run.back().time.end_ns)};
  // At best the launches and waits between the calls go too. Calls in flight at once count once.
  const auto most_ns =
      static_cast<double>(rest.length_ns() - rank.activity.compute.covered_ns(rest));
  return {.first_call = static_cast<std::size_t>(run.data() - rank.calls().data()),
          .time = {run[0].time.start_ns, rest.end_ns},
          .saving = estimate_of(std::min(fixed_cost_ns(spared, rate), most_ns),
                                fixed_cost_ns(spared, rate / kSlowLinkFactor) * kLeastSparedShare,
                                most_ns),
          .count = std::ssize(run),
          .events = {run[0].events[0], run.back().events[0]},
          .has_unknown_wait = !run[0].wait_ns};
}

}  // namespace

std::vector<Site> find_small_runs(const RankTrace& rank) {
  const std::span<const Call> calls = rank.calls();
  std::vector<Site> sites;
  for (std::size_t first = 0, end = 0; first < calls.size(); first = end) {
    end = first + 1;
    while (end < calls.size() && can_join(rank, calls[end - 1], calls[end])) ++end;
    if (end - first < kShortestSmallRun) continue;
    Site site = site_of_run(rank, calls.subspan(first, end - first));
    if (site.saving.ns > 0) sites.push_back(std::move(site));
  }
  return sites;
}

}  // namespace weft::analysis::whatif
