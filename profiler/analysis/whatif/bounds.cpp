#include "profiler/analysis/whatif/bounds.h"

#include <algorithm>

namespace weft::analysis::whatif {
namespace {

// The range's other end: what is hidden slows the compute beside it by this share of its time.
constexpr double kHidingCost = 0.1;

}  // namespace

Bounds::Bounds(const RankTrace& rank) : rank_(&rank) {
  std::vector<Interval> waits;
  for (const Call& call : rank.calls()) {
    if (!call.wait_ns || rank.collectives.matched[call.collective].is_point_to_point) continue;
    waits.push_back({call.time.start_ns, call.time.start_ns + *call.wait_ns});
  }
  exposed_waits_ = IntervalSet(std::move(waits)).intersect(rank.activity.exposed);
}

Site Bounds::site_in(Interval span, std::int64_t (*weight)(const Call&)) const {
  const std::vector<Call>& calls = rank_->calls();
  const auto from = [&](std::int64_t time_ns) {
    return std::partition_point(calls.begin(), calls.end(),
                                [&](const Call& call) { return call.time.start_ns < time_ns; });
  };
  const auto first = from(span.start_ns);
  const auto end = from(span.end_ns);
  Site site{.time = span, .count = end - first};
  const auto worst = std::max_element(
      first, end, [&](const Call& a, const Call& b) { return weight(a) < weight(b); });
  if (worst != end) site.events = {worst->events[0]};
  return site;
}

Site Bounds::without_waiting(Interval span) const {
  Site site = site_in(span, [](const Call& call) { return call.wait_ns.value_or(0); });
  const std::int64_t wait_ns = exposed_waits_.covered_ns(span);
  site.saving = {wait_ns, wait_ns, wait_ns};
  return site;
}

Site Bounds::with_perfect_overlap(Interval span) const {
  const Activity& activity = rank_->activity;
  const std::int64_t exposed_ns = activity.exposed.covered_ns(span);
  const std::int64_t overlapped_ns = activity.communication.covered_ns(span) - exposed_ns;
  const std::int64_t cover_ns = activity.compute.covered_ns(span) - overlapped_ns;
  const auto most_ns = static_cast<double>(std::min(exposed_ns, cover_ns));
  // A late peer is just as late when the wait for it is hidden.
  const auto transfer_ns =
      static_cast<double>(std::min(exposed_ns - exposed_waits_.covered_ns(span), cover_ns));
  Site site = site_in(span, [](const Call& call) { return call.exposed_ns; });
  site.saving = estimate_of(most_ns, transfer_ns * (1 - kHidingCost), most_ns);
  return site;
}

}  // namespace weft::analysis::whatif
