#include "profiler/analysis/whatif/whatif.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <cmath>
#include <map>
#include <numeric>
#include "profiler/analysis/whatif/pairs.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace whatif {
namespace {

// These follow the PairKinds.
enum Change : std::uint8_t { kCoalesce = kPairKinds, kNoStraggler, kPerfectOverlap, kChanges };

struct ChangeText {
  const char* kind;
  const char* what;
  const char* unit;  // What is counted. Null for a bound.
  const char* advice;
  const char* caveat;
};

constexpr const char* kFusionCaveat =
    "Assumes that the two share a matrix, and that the link stays as fast.";

constexpr std::array<ChangeText, kChanges> kChangeTexts = {{
    {"fuse_all_gather_matmul", "Fuse all_gather with the GEMM after it", "pair",
     "Use all_gather_matmul, or PyTorch's async tensor parallel.", kFusionCaveat},
    {"fuse_matmul_reduce_scatter", "Fuse reduce_scatter with the GEMM before it", "pair",
     "Use matmul_reduce_scatter, or PyTorch's async tensor parallel.", kFusionCaveat},
    {"fuse_matmul_all_reduce", "Fuse all_reduce with the GEMM before it", "pair",
     "Use matmul_reduce_scatter, and then all_gather.", kFusionCaveat},
    {kCoalescing, "Coalesce small all_reduces", "call",
     "Use all_reduce_coalesced, or one flat buffer.",
     "Assumes that no call needs the result of an earlier one."},
    {"no_straggler", "No rank is late", nullptr, "Speed up the late rank, or even out the work.",
     "A bound: every rank is as quick as the quickest."},
    {"perfect_overlap", "Overlap is perfect", nullptr,
     "Start collectives earlier, on a stream of their own.",
     "A bound: nothing waits for a transfer."},
}};

/// A change's sites within the whole steps, on the ranks that are shown.
class SiteList {
 public:
  void add(const RankTrace& rank, const StepClock& clock, std::vector<Site> sites) {
    const std::vector<Period>& periods = clock.periods_of(rank.view.index);
    for (Site& site : sites) {
      site.time = rank.collectives.ranks[rank.view.index].aligned(site.time);
      site.rank = rank.view.index;
      const auto period = std::ranges::partition_point(
          periods, [&](const Period& one) { return one.time.end_ns <= site.time.start_ns; });
      site.is_measured = period != periods.end() && period->time.start_ns <= site.time.start_ns;
      sites_.push_back(std::move(site));
    }
  }

  bool empty() const { return std::ranges::none_of(sites_, &Site::is_measured); }

  std::int64_t apply(Scenario& scenario, std::int64_t Estimate::*saving) const {
    for (const Site& site : sites_) {
      const std::span nodes = std::span(scenario.graph().ranks[site.rank].call_nodes)
                                  .subspan(site.first_call, static_cast<std::size_t>(site.count));
      double whole_ns = 0;
      for (const NodeId node : nodes) whole_ns += scenario.durations_ns[node];
      const double factor =
          std::max(1 - static_cast<double>(site.saving.*saving) / std::max(whole_ns, 1.0), 0.0);
      for (const NodeId node : nodes) scenario.durations_ns[node] *= factor;
    }
    return std::ssize(sites_);
  }

  /// Fills in the count, the evidence and what the trace left unknown.
  void describe(Prediction& prediction) const {
    std::map<std::uint32_t, std::int64_t> counts;
    const Site* largest = nullptr;
    for (const Site& site : sites_) {
      if (!site.is_measured) continue;
      prediction.count = std::max(prediction.count, counts[site.rank] += site.count);
      if (largest == nullptr || site.saving.ns > largest->saving.ns) largest = &site;
    }
    for (const auto& entry : counts) prediction.ranks.push_back(entry.first);
    for (const EventId event : largest->events)
      prediction.evidence.push_back({largest->rank, event});
    prediction.window = largest->time;
    const auto warn_if = [&](bool Site::*is_so, const char* caveat) {
      if (std::ranges::any_of(sites_, is_so)) prediction.caveat += caveat;
    };
    warn_if(&Site::has_unknown_wait,
            " Without the other ranks' traces, waiting counts as transfer.");
    warn_if(&Site::has_unknown_shape, " The trace lacks the GEMM's shape.");
    warn_if(&Site::has_unknown_group, " The group's size is a guess.");
  }

 private:
  std::vector<Site> sites_;
};

/// By Change, up to the bounds.
std::array<SiteList, kNoStraggler> find_sites(const Analysis& analysis, const StepClock& clock) {
  std::array<SiteList, kNoStraggler> lists;
  for (const RankView& view : analysis.ranks()) {
    if (analysis.collectives()->ranks[view.index].calls.empty()) continue;
    const RankTrace rank(view, *analysis.collectives());
    auto pairs = find_pairs(rank);
    for (std::size_t kind = 0; kind < pairs.size(); ++kind)
      lists.at(kind).add(rank, clock, std::move(pairs.at(kind)));
    lists[kCoalesce].add(rank, clock, find_small_runs(rank));
  }
  return lists;
}

/// With no rank waiting for another: the quickest rank's step, up to the mean, which is the work
/// shared evenly.
Estimate without_waiting(const Analysis& analysis, const StepClock& clock) {
  Scenario scenario(analysis.graph());
  for (const Edge& edge : analysis.graph().edges) {
    const bool is_from_peers = analysis.graph().nodes[edge.from].kind == NodeKind::kJoin;
    if (is_from_peers && edge.kind == EdgeKind::kCollective) scenario.cut(edge);
  }
  const std::vector<std::int64_t> means_ns = clock.measure(scenario, scenario.replay()).means_ns;
  const std::int64_t quickest_ns = std::ranges::min(means_ns);
  const double mean_ns =
      std::reduce(means_ns.begin(), means_ns.end(), 0.0) / static_cast<double>(means_ns.size());
  return {quickest_ns, quickest_ns, std::llround(mean_ns)};
}

/// With transfers that nothing waits for, though a step still lasts as long as they do. At the
/// range's other end, what is hidden slows the compute beside it.
Estimate with_perfect_overlap(const Analysis& analysis, const StepClock& clock) {
  constexpr double kHidingCost = 0.1;  // About the share of a GPU's SMs that NCCL takes.
  Scenario scenario(analysis.graph());
  const StepTimes& traced = clock.traced();
  std::vector<Interval> transfers;
  for (NodeId id = 0; id < analysis.graph().nodes.size(); ++id) {
    const Node& node = analysis.graph().nodes[id];
    if (node.work != Work::kCommunication) continue;
    scenario.durations_ns[id] = 0;
    if (node.rank == traced.rank) transfers.push_back(node.time);
  }
  const IntervalSet moving(std::move(transfers));
  std::int64_t moving_ns = 0;
  for (const Period& period : traced.periods)
    moving_ns += moving.covered_ns(period.time) / std::ssize(traced.periods);
  const std::int64_t after_ns =
      std::max(clock.measure(scenario, scenario.replay()).mean_ns, moving_ns);
  return {after_ns, after_ns,
          after_ns + std::llround(kHidingCost * static_cast<double>(traced.mean_ns - after_ns))};
}

void describe_bound(const Collectives& all, bool by_waiting, Interval window,
                    Prediction& prediction) {
  const Call* worst = nullptr;
  const auto weight = [&](const Call& call) {
    return by_waiting ? call.wait_ns.value_or(0) : call.exposed_ns;
  };
  for (std::uint32_t rank = 0; rank < all.ranks.size(); ++rank) {
    std::int64_t count = 0;
    for (const Call& call : all.ranks[rank].calls) {
      if (weight(call) == 0 || !all.ranks[rank].aligned(call.time).touches(window)) continue;
      prediction.count = std::max(prediction.count, ++count);
      if (worst != nullptr && weight(call) <= weight(*worst)) continue;
      worst = &call;
      prediction.evidence = {{rank, call.events[0]}};
      prediction.window = all.ranks[rank].aligned(call.time);
    }
    if (count > 0) prediction.ranks.push_back(rank);
  }
}

}  // namespace
}  // namespace whatif

std::int64_t fuse_pairs(const Analysis& analysis, Scenario& scenario) {
  const auto lists = whatif::find_sites(analysis, StepClock(analysis, kAllTime));
  std::int64_t count = 0;
  for (std::size_t kind = 0; kind < whatif::kPairKinds; ++kind)
    count += lists.at(kind).apply(scenario, &Estimate::ns);
  return count;
}

std::vector<Prediction> predict(const Analysis& analysis, const StepClock& clock) {
  using namespace whatif;
  const StepTimes& traced = clock.traced();
  if (analysis.collectives()->matched.empty() || traced.periods.empty()) return {};
  const auto lists = find_sites(analysis, clock);
  std::vector<Prediction> predictions;
  for (std::size_t change = 0; change < kChanges; ++change) {
    const ChangeText& text = kChangeTexts.at(change);
    Prediction one{text.kind,
                   text.what,
                   text.advice,
                   text.caveat,
                   text.unit == nullptr,
                   clock.has_steps() ? std::ssize(traced.periods) : 0,
                   0,
                   traced.mean_ns};
    if (one.is_bound) {
      if (change == kNoStraggler && analysis.collectives()->wait_ns == 0) continue;
      one.after = change == kNoStraggler ? without_waiting(analysis, clock)
                                         : with_perfect_overlap(analysis, clock);
      if (one.after.ns >= one.before_ns) continue;
      describe_bound(*analysis.collectives(), change == kNoStraggler,
                     {traced.periods.front().time.start_ns, traced.periods.back().time.end_ns},
                     one);
    } else {
      const SiteList& sites = lists.at(change);
      if (sites.empty()) continue;
      const auto after_ns = [&](std::int64_t Estimate::*saving) {
        Scenario scenario(analysis.graph());
        sites.apply(scenario, saving);
        return clock.measure(scenario, scenario.replay()).mean_ns;
      };
      one.after = {after_ns(&Estimate::ns), after_ns(&Estimate::high_ns),
                   after_ns(&Estimate::low_ns)};
      sites.describe(one);
      one.what += fmt::format(" ({} {}{})", model::format_count(one.count), text.unit,
                              one.count == 1 ? "" : "s");
    }
    one.total_saving_ns = one.saving().ns * std::ssize(traced.periods);
    if (analysis.ranks()[traced.rank].on_device())
      one.caveat += " No GPU run has validated this prediction.";
    predictions.push_back(std::move(one));
  }
  std::ranges::stable_sort(
      predictions, {}, [](const Prediction& one) { return std::pair(one.is_bound, one.after.ns); });
  return predictions;
}

}  // namespace weft::analysis
