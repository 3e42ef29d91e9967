// Changes that compare a rank's own work with that of other ranks. Waits and transfers are never
// part of it: they follow from the rest.

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <unordered_map>

#include "profiler/analysis/whatif/edits.h"
#include "profiler/system/threads.h"

namespace weft::analysis {
namespace {

/// The median of more peers than this is no better, and each costs a pass over its nodes.
constexpr std::size_t kMostPeers = 15;

/// A kind of time and a label, or kNoIndex for none.
using UseKey = std::uint64_t;

UseKey use_key(const RankView& view, TimeKind kind, EventId event) {
  const model::LabelId label = event == kNoEvent ? kNoIndex : view.events.label[event];
  return std::uint64_t{label} * kTimeKinds + static_cast<std::size_t>(kind);
}

TimeKind kind_in(UseKey key) { return static_cast<TimeKind>(key % kTimeKinds); }

/// A node's time, the delay before it, or part of a piece's time.
struct Use {
  enum Of : std::uint8_t { kNode, kDelay, kPiece };
  Of of = kNode;
  std::size_t index = 0;
  UseKey key = 0;
  EventId event = kNoEvent;
  Interval time;
};

/// Before its first step and after its last, a host starts and stops the profiler.
template <typename Visit>
void visit_uses(const RankGraph& graph, const Visit& visit) {
  const RankView& view = *graph.view;
  const std::vector<Step>& steps = graph.steps.steps;
  const Interval loop =
      steps.empty() ? kAllTime
                    : graph.calls.aligned({steps.front().host.start_ns, steps.back().host.end_ns});
  for (NodeId id = 0; id < graph.first_join; ++id) {
    const Node& node = graph.nodes[id];
    const Interval before = {node.time.start_ns - node.delay_ns, node.time.start_ns};
    if (node.delay_ns > 0 && !graph.edges_to(id).empty() && view.unprofiled.intervals().empty()) {
      visit(Use{Use::kDelay, id, use_key(view, TimeKind::kUnknown, kNoEvent), node.event, before});
    }
    if (node.kind == NodeKind::kWork && node.work != Work::kCommunication) {
      visit(Use{Use::kNode, id, use_key(view, time_kind_of(node.work), node.event), node.event,
                node.time});
    }
    if (node.kind != NodeKind::kHost) continue;
    graph.visit_pieces(node, loop, [&](std::size_t i, Interval time) {
      const HostPiece& piece = graph.pieces[i];
      if (piece.is_unprofiled) return;
      visit(Use{Use::kPiece, i, use_key(view, piece.kind, piece.activity), piece.activity, time});
    });
  }
}

/// Multiplies each use by `factor_of(it)`.
template <typename FactorOf>
void scale_uses(RankScenario& scenario, const FactorOf& factor_of) {
  std::vector<float> factors(scenario.graph().pieces.size(), 1);
  visit_uses(scenario.graph(), [&](const Use& use) {
    const double factor = factor_of(use);
    if (use.of == Use::kPiece) factors[use.index] = static_cast<float>(factor);
    if (use.of == Use::kNode) scenario.durations_ns[use.index] *= factor;
    if (use.of != Use::kDelay) return;
    std::int64_t& delay_ns = scenario.delays_ns[use.index];
    delay_ns = static_cast<std::int64_t>(factor * static_cast<double>(delay_ns));
  });
  scenario.scale_pieces([&](std::size_t i) { return factors[i]; });
}

/// A value for each run of each kernel or operator that computes.
using RunValues = std::unordered_map<UseKey, std::vector<double>>;

/// Their times.
RunValues compute_runs(const RankGraph& graph) {
  RunValues times_ns;
  std::size_t last = kNoIndex;
  visit_uses(graph, [&](const Use& use) {
    if (kind_in(use.key) != TimeKind::kCompute) return;
    std::vector<double>& own = times_ns[use.key];
    if (std::exchange(last, use.index) != use.index || own.empty()) own.push_back(0);
    own.back() += static_cast<double>(use.time.length_ns());
  });
  return times_ns;
}

/// Multiplies each run that has one of `factors` by it, and each other use by `factor_of(it)`.
template <typename FactorOf>
void scale_runs(RankScenario& scenario, const RunValues& factors, const FactorOf& factor_of) {
  std::unordered_map<UseKey, std::size_t> places;
  std::size_t last = kNoIndex;
  scale_uses(scenario, [&](const Use& use) {
    if (kind_in(use.key) != TimeKind::kCompute) return factor_of(use);
    const bool is_next = std::exchange(last, use.index) != use.index;
    const auto own = factors.find(use.key);
    if (own == factors.end()) return factor_of(use);
    std::size_t& next = places[use.key];
    if (is_next || next == 0) ++next;
    return own->second[next - 1];
  });
}

/// A name's excess is taken from the runs that are longer than a peer's same runs, which may be
/// few.
RunValues factors_by_run(const RunValues& own, const RunValues& peer,
                         const std::map<UseKey, Excess>& excesses) {
  RunValues factors;
  for (const auto& [key, times_ns] : own) {
    const auto theirs = peer.find(key);
    if (theirs == peer.end() || theirs->second.size() != times_ns.size()) continue;
    const auto over_ns = [](double ns, double their_ns) { return std::max(ns - their_ns, 0.0); };
    const double all_over_ns = std::transform_reduce(
        times_ns.begin(), times_ns.end(), theirs->second.begin(), 0.0, std::plus(), over_ns);
    const double excess_ns = excesses.at(key).own_ns - excesses.at(key).peers_ns;
    if (excess_ns <= 0 || all_over_ns < excess_ns / 2) continue;
    const double share = excess_ns / all_over_ns;
    std::vector<double>& of_runs = factors[key];
    of_runs.reserve(times_ns.size());
    for (std::size_t i = 0; i < times_ns.size(); ++i) {
      const double cut_ns = share * over_ns(times_ns[i], theirs->second[i]);
      of_runs.push_back(cut_ns > 0 ? std::max(1 - cut_ns / times_ns[i], 0.0) : 1);
    }
  }
  return factors;
}

std::vector<std::uint32_t> peers_of(const Analysis& analysis, std::uint32_t rank,
                                    std::span<const std::uint32_t> others) {
  const Collectives& all = *analysis.collectives();
  std::set<std::uint32_t> peers;
  std::set<std::uint32_t> groups;
  for (const Call& call : all.ranks[rank].calls) {
    const Collective& collective = all.matched[call.collective];
    if (collective.is_point_to_point || collective.calls.size() < 2) continue;
    if (!groups.insert(call.group).second) continue;
    for (const CallRef ref : collective.calls) peers.insert(ref.rank_index);
  }
  peers.erase(rank);
  for (const std::uint32_t other : others) peers.erase(other);
  const std::vector<std::uint32_t> sorted(peers.begin(), peers.end());
  std::vector<std::uint32_t> sample(std::min(sorted.size(), kMostPeers));
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] = sorted[i * sorted.size() / sample.size()];
  return sample;
}

double median_time_ns(std::vector<double> times_ns) {
  std::ranges::sort(times_ns);
  return (times_ns[times_ns.size() / 2] + times_ns[(times_ns.size() - 1) / 2]) / 2;
}

using UseTotals = std::unordered_map<UseKey, double>;

/// What a rank that keeps its times spends.
struct Peer {
  UseTotals totals_ns;
  double steps = 0;
  RunValues runs_ns;  ///< Only if it is the first peer of some rank.
};

std::map<std::uint32_t, Peer> measure_peers(const Analysis& analysis,
                                            const std::vector<std::vector<std::uint32_t>>& lists) {
  std::map<std::uint32_t, Peer> peers;
  std::vector<std::uint32_t> ranks;
  std::set<std::uint32_t> firsts;
  for (const std::vector<std::uint32_t>& list : lists) {
    if (!list.empty()) firsts.insert(list[0]);
    for (const std::uint32_t rank : list) {
      if (peers.try_emplace(rank).second) ranks.push_back(rank);
    }
  }
  system::for_each_index(ranks.size(), [&](std::size_t i) {
    const auto graph = analysis.rank_graph(ranks[i]);
    Peer& peer = peers.at(ranks[i]);
    peer.steps = static_cast<double>(graph->steps.steps.size());
    visit_uses(*graph, [&](const Use& use) {
      peer.totals_ns[use.key] += static_cast<double>(use.time.length_ns());
    });
    if (firsts.contains(ranks[i])) peer.runs_ns = compute_runs(*graph);
  });
  return peers;
}

/// Scaled to a capture of so many steps.
UseTotals totals_for(const Peer& peer, double steps) {
  UseTotals totals = peer.totals_ns;
  for (auto& entry : totals) entry.second *= peer.steps > 0 && steps > 0 ? steps / peer.steps : 1;
  return totals;
}

std::map<UseKey, Excess> find_excesses(const RankGraph& graph, std::vector<UseTotals> peers) {
  std::map<UseKey, Excess> own;
  visit_uses(graph, [&](const Use& use) {
    Excess& excess = own[use.key];
    excess.own_ns += static_cast<double>(use.time.length_ns());
    if (use.time.length_ns() <= excess.longest_time.length_ns()) return;
    excess.longest = use.event;
    excess.longest_time = use.time;
  });
  // Other shapes get other kernels. So what only this rank runs takes as long as what only they do.
  std::array<double, kTimeKinds> alone_ns{};
  std::array<std::vector<double>, kTimeKinds> theirs_ns;
  theirs_ns.fill(std::vector<double>(peers.size()));
  for (auto& [key, excess] : own) {
    std::vector<double> times_ns;
    times_ns.reserve(peers.size());
    for (UseTotals& peer : peers) times_ns.push_back(std::exchange(peer[key], 0));
    excess.peers_ns = median_time_ns(std::move(times_ns));
    excess.kind = kind_in(key);
    if (key / kTimeKinds != kNoIndex) excess.label = key / kTimeKinds;
    if (excess.peers_ns == 0) alone_ns.at(key % kTimeKinds) += excess.own_ns;
  }
  for (std::size_t i = 0; i < peers.size(); ++i) {
    for (const auto& [key, ns] : peers[i]) theirs_ns.at(key % kTimeKinds)[i] += ns;
  }
  for (auto& [key, excess] : own) {
    if (excess.peers_ns == 0 && excess.own_ns > 0 && excess.kind == TimeKind::kCompute) {
      excess.peers_ns = median_time_ns(theirs_ns.at(key % kTimeKinds)) * excess.own_ns /
                        alone_ns.at(key % kTimeKinds);
    }
  }
  return own;
}

}  // namespace

LikePeers make_like_peers(const Analysis& analysis, const std::vector<std::uint32_t>& ranks) {
  std::vector<std::vector<std::uint32_t>> lists;
  lists.reserve(ranks.size());
  for (const std::uint32_t rank : ranks) lists.push_back(peers_of(analysis, rank, ranks));
  const auto peers =
      std::make_shared<const std::map<std::uint32_t, Peer>>(measure_peers(analysis, lists));
  const auto all = std::make_shared<std::vector<std::map<UseKey, Excess>>>(ranks.size());
  LikePeers like{.excesses = std::vector<std::vector<Excess>>(ranks.size())};
  system::for_each_index(ranks.size(), [&](std::size_t i) {
    if (lists[i].empty()) return;
    const auto graph = analysis.rank_graph(ranks[i]);
    std::vector<UseTotals> totals;
    for (const std::uint32_t peer : lists[i])
      totals.push_back(totals_for(peers->at(peer), static_cast<double>(graph->steps.steps.size())));
    (*all)[i] = find_excesses(*graph, std::move(totals));
    for (const auto& entry : (*all)[i]) like.excesses[i].push_back(entry.second);
    std::ranges::stable_sort(like.excesses[i], std::greater(),
                             [](auto& one) { return one.own_ns - one.peers_ns; });
  });
  const auto apply = [ranks, lists, peers, all](RankScenario& scenario) {
    const auto i = std::ranges::lower_bound(ranks, scenario.graph().rank()) - ranks.begin();
    if (lists[i].empty()) return 0;
    const std::map<UseKey, Excess>& own = (*all)[i];
    const RunValues factors =
        factors_by_run(compute_runs(scenario.graph()), peers->at(lists[i][0]).runs_ns, own);
    scale_runs(scenario, factors, [&](const Use& use) {
      const Excess& excess = own.at(use.key);
      return excess.own_ns > 0 ? excess.peers_ns / excess.own_ns : 1;
    });
    return 1;
  };
  like.edit = {apply, ranks};
  return like;
}

Edit start_together(const Analysis& analysis) {
  const Collectives& all = *analysis.collectives();
  std::vector<std::int64_t> behind_ns(all.ranks.size());
  for (const LateRank& late : all.late_ranks) behind_ns[late.rank_index] = late.brought_in_ns;
  // Captures that begin with the same step show how far behind every rank is, not only the last.
  std::vector<std::int64_t> starts_ns;
  for (std::uint32_t rank = 0; rank < behind_ns.size(); ++rank) {
    const std::vector<Step>& steps = analysis.steps().ranks[rank].steps;
    if (steps.empty() || steps[0].number != analysis.steps().ranks[0].steps[0].number) break;
    starts_ns.push_back(all.ranks[rank].aligned(steps[0].time).start_ns);
  }
  if (starts_ns.size() == behind_ns.size()) {
    const std::int64_t first_ns = std::ranges::min(starts_ns);
    const std::int64_t most_ns = std::ranges::max(behind_ns);
    for (std::size_t i = 0; i < behind_ns.size(); ++i)
      behind_ns[i] = std::clamp(starts_ns[i] - first_ns, behind_ns[i], most_ns);
  }
  return {[behind_ns](RankScenario& scenario) {
    const RankGraph& graph = scenario.graph();
    for (NodeId id = 0; id < graph.first_join; ++id) {
      if (graph.edges_to(id).empty()) scenario.delays_ns[id] -= behind_ns[graph.rank()];
    }
    return 1;
  }};
}

// Ranks that run a name equally often do the same job: the stages of a pipeline do not. The sums
// are of whole numbers, so the order of the ranks does not change them.
MeanRuns::MeanRuns(const Analysis& analysis) : analysis_(analysis) {
  std::mutex mutex;
  analysis.for_each_graph([&](const RankGraph& graph) {
    const RunValues own = compute_runs(graph);
    const std::lock_guard lock(mutex);
    for (const auto& [key, times_ns] : own) {
      Runs& runs = (*runs_)[{key, times_ns.size()}];
      runs.sums_ns.resize(times_ns.size());
      std::ranges::transform(runs.sums_ns, times_ns, runs.sums_ns.begin(), std::plus());
      ++runs.ranks;
    }
  });
}

Edit MeanRuns::even_out() const {
  return {[all = runs_](RankScenario& scenario) {
    RunValues factors = compute_runs(scenario.graph());
    for (auto& [key, values] : factors) {
      const Runs& runs = all->at({key, values.size()});
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = values[i] > 0 ? runs.sums_ns[i] / runs.ranks / values[i] : 1;
    }
    scale_runs(scenario, factors, [](const Use&) { return 1.0; });
    return 1;
  }};
}

std::optional<model::LabelId> MeanRuns::most_uneven() const {
  std::map<Key, double> spreads_ns;
  std::mutex mutex;
  analysis_.for_each_graph([&](const RankGraph& graph) {
    for (const auto& [key, times_ns] : compute_runs(graph)) {
      const Runs& runs = runs_->at({key, times_ns.size()});
      double spread_ns = 0;
      for (std::size_t i = 0; i < times_ns.size(); ++i)
        spread_ns += std::abs(times_ns[i] - runs.sums_ns[i] / runs.ranks);
      const std::lock_guard lock(mutex);
      spreads_ns[{key, times_ns.size()}] += std::round(spread_ns);
    }
  });
  const auto most = std::ranges::max_element(spreads_ns, {}, [](auto& one) { return one.second; });
  if (most == spreads_ns.end()) return std::nullopt;
  return most->first.first / kTimeKinds;
}

double compute_time_ns(const RankGraph& graph) {
  double total_ns = 0;
  visit_uses(graph, [&](const Use& use) {
    if (kind_in(use.key) == TimeKind::kCompute)
      total_ns += static_cast<double>(use.time.length_ns());
  });
  return total_ns;
}

}  // namespace weft::analysis
