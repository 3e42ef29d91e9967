#include "profiler/analysis/whatif/whatif.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include "profiler/analysis/whatif/edits.h"
#include "profiler/analysis/whatif/pairs.h"
#include "profiler/system/threads.h"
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
    {"no_straggler", "No stragglers", nullptr, "Speed up the straggler, or even out the work.",
     "A bound: every rank is as quick as the quickest."},
    {"perfect_overlap", "Overlap is perfect", nullptr,
     "Start collectives earlier, on a stream of their own.",
     "A bound: nothing waits for a transfer."},
}};

/// By Change, up to the bounds.
using RankSites = std::array<std::vector<Site>, kNoStraggler>;

RankSites find_sites(const RankView& view, const Collectives& collectives) {
  const RankTrace rank(view, collectives);
  RankSites sites;
  std::ranges::move(find_pairs(rank), sites.begin());
  sites[kCoalesce] = find_small_runs(rank);
  return sites;
}

std::int64_t apply_sites(const std::vector<Site>& sites, RankScenario& scenario,
                         std::int64_t Estimate::*saving) {
  for (const Site& site : sites) {
    const std::span nodes = std::span(scenario.graph().call_nodes)
                                .subspan(site.first_call, static_cast<std::size_t>(site.count));
    double whole_ns = 0;
    for (const NodeId node : nodes) whole_ns += scenario.durations_ns[node];
    const double factor =
        std::max(1 - static_cast<double>(site.saving.*saving) / std::max(whole_ns, 1.0), 0.0);
    for (const NodeId node : nodes) scenario.durations_ns[node] *= factor;
  }
  return std::ssize(sites);
}

/// The sites of all ranks.
class SiteLists {
 public:
  SiteLists(const Analysis& analysis, const StepClock& clock) : ranks_(analysis.ranks().size()) {
    const Collectives& all = *analysis.collectives();
    system::for_each_index(ranks_.size(), [&](std::uint32_t rank) {
      if (all.ranks[rank].calls.empty()) return;
      ranks_[rank] = find_sites(*analysis.ranks().load(rank), all);
      const std::vector<Period>& periods = clock.periods_of(rank);
      for (Site& site : ranks_[rank] | std::views::join) {
        site.time = all.ranks[rank].aligned(site.time);
        site.rank = rank;
        const auto period = std::ranges::partition_point(
            periods, [&](const Period& one) { return one.time.end_ns <= site.time.start_ns; });
        site.is_measured = period != periods.end() && period->time.start_ns <= site.time.start_ns;
      }
    });
  }

  /// Within the whole steps, on the ranks that are shown.
  bool has_any(std::size_t change) const { return any_site(change, &Site::is_measured); }

  /// This must outlive it.
  Edit edit(std::size_t change, std::int64_t Estimate::*saving) const {
    return {[this, change, saving](RankScenario& scenario) {
      return apply_sites(ranks_[scenario.graph().rank()].at(change), scenario, saving);
    }};
  }

  /// Fills in the count, the evidence and what the trace left unknown.
  void describe(std::size_t change, Prediction& prediction) const {
    std::map<std::uint32_t, std::int64_t> counts;
    const Site* largest = nullptr;
    for (const RankSites& rank : ranks_) {
      for (const Site& site : rank.at(change)) {
        if (!site.is_measured) continue;
        prediction.count = std::max(prediction.count, counts[site.rank] += site.count);
        if (largest == nullptr || site.saving.ns > largest->saving.ns) largest = &site;
      }
    }
    for (const auto& entry : counts) prediction.ranks.push_back(entry.first);
    for (const EventId event : largest->events)
      prediction.evidence.push_back({largest->rank, event});
    prediction.window = largest->time;
    const auto warn_if = [&](bool Site::*is_so, const char* caveat) {
      if (any_site(change, is_so)) prediction.caveat += caveat;
    };
    warn_if(&Site::has_unknown_wait,
            " Without the other ranks' traces, waiting counts as transfer.");
    warn_if(&Site::has_unknown_shape, " The trace lacks the GEMM's shape.");
    warn_if(&Site::has_unknown_group, " The group's size is a guess.");
  }

 private:
  bool any_site(std::size_t change, bool Site::*is_so) const {
    return std::ranges::any_of(
        ranks_, [&](const RankSites& rank) { return std::ranges::any_of(rank.at(change), is_so); });
  }

  std::vector<RankSites> ranks_;
};

std::int64_t cut_waits_for_peers(RankScenario& scenario) {
  for (const Edge& edge : scenario.graph().edges) {
    if (edge.from >= scenario.graph().first_join && edge.kind == EdgeKind::kCollective)
      scenario.cut(edge);
  }
  return 1;
}

std::int64_t remove_transfers(RankScenario& scenario) {
  return scale_time(scenario, time_kind_name(TimeKind::kCommunication), 0);
}

/// With no rank waiting for another: the quickest rank's step, up to the mean, which is the work
/// shared evenly.
Estimate without_waiting(const std::vector<std::int64_t>& means_ns) {
  const std::int64_t quickest_ns = std::ranges::min(means_ns);
  const double mean_ns =
      std::reduce(means_ns.begin(), means_ns.end(), 0.0) / static_cast<double>(means_ns.size());
  return {quickest_ns, quickest_ns, std::llround(mean_ns)};
}

/// With transfers that nothing waits for, though a step still lasts as long as they do. At the
/// range's other end, what is hidden slows the compute beside it.
Estimate with_perfect_overlap(const Analysis& analysis, const StepTimes& traced,
                              std::int64_t replayed_ns) {
  constexpr double kHidingCost = 0.1;  // About the share of a GPU's SMs that NCCL takes.
  const auto slowest = analysis.rank_graph(traced.rank);
  std::vector<Interval> transfers;
  for (const Node& node : slowest->nodes) {
    if (node.work == Work::kCommunication) transfers.push_back(node.time);
  }
  const IntervalSet moving(std::move(transfers));
  std::int64_t moving_ns = 0;
  for (const Period& period : traced.periods)
    moving_ns += moving.covered_ns(period.time) / std::ssize(traced.periods);
  const std::int64_t after_ns = std::max(replayed_ns, moving_ns);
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

/// For a change its likely, best and worst case, and for a bound one; none if it does not apply.
std::vector<Scenario> scenarios_for(std::size_t change, const SiteLists& sites,
                                    const Collectives& collectives) {
  if (change == kPerfectOverlap) return {{Edit{remove_transfers}}};
  if (change == kNoStraggler && collectives.wait_ns != 0) return {{Edit{cut_waits_for_peers}}};
  if (change == kNoStraggler || !sites.has_any(change)) return {};
  return {{sites.edit(change, &Estimate::ns)},
          {sites.edit(change, &Estimate::high_ns)},
          {sites.edit(change, &Estimate::low_ns)}};
}

}  // namespace
}  // namespace whatif

Edit fuse_pairs(const Analysis& analysis) {
  return {[collectives = analysis.collectives()](RankScenario& scenario) {
    std::int64_t count = 0;
    for (const auto& sites : find_pairs(whatif::RankTrace(scenario.view(), *collectives)))
      count += whatif::apply_sites(sites, scenario, &Estimate::ns);
    return count;
  }};
}

std::vector<Prediction> predict(const Analysis& analysis, const StepClock& clock) {
  using namespace whatif;
  const StepTimes& traced = clock.traced();
  if (analysis.collectives()->matched.empty() || traced.periods.empty()) return {};
  const SiteLists sites(analysis, clock);
  std::vector<Scenario> scenarios;
  std::vector<std::size_t> firsts;  // By change, and one more.
  for (std::size_t change = 0; change < kChanges; ++change) {
    firsts.push_back(scenarios.size());
    std::ranges::move(scenarios_for(change, sites, *analysis.collectives()),
                      std::back_inserter(scenarios));
  }
  firsts.push_back(scenarios.size());
  const std::vector<Replay> replays = clock.replay(std::move(scenarios));
  std::vector<Prediction> predictions;
  for (std::size_t change = 0; change < kChanges; ++change) {
    if (firsts[change] == firsts[change + 1]) continue;
    const Replay* own = &replays[firsts[change]];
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
      one.after = change == kNoStraggler
                      ? without_waiting(own->times.means_ns)
                      : with_perfect_overlap(analysis, traced, own->times.mean_ns);
      if (one.after.ns >= one.before_ns) continue;
      describe_bound(*analysis.collectives(), change == kNoStraggler,
                     {traced.periods.front().time.start_ns, traced.periods.back().time.end_ns},
                     one);
    } else {
      one.after = {own[0].times.mean_ns, own[1].times.mean_ns, own[2].times.mean_ns};
      sites.describe(change, one);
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
