// Changes that compare a rank's own work with that of other ranks. Waits and transfers are never
// part of it: they follow from the rest.

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "profiler/analysis/whatif/edits.h"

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
void visit_uses(const Analysis& analysis, std::uint32_t index, const Visit& visit) {
  const Graph& graph = analysis.graph();
  const RankView& view = analysis.ranks()[index];
  const GraphRank& rank = graph.ranks[index];
  const std::vector<Step>& steps = analysis.steps().ranks[index].steps;
  const Interval loop = steps.empty()
                            ? kAllTime
                            : analysis.collectives()->ranks[index].aligned(
                                  {steps.front().host.start_ns, steps.back().host.end_ns});
  for (NodeId id = rank.first_work; id < rank.end; ++id) {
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
      const HostPiece& piece = rank.pieces[i];
      if (piece.is_unprofiled) return;
      visit(Use{Use::kPiece, i, use_key(view, piece.kind, piece.activity), piece.activity, time});
    });
  }
}

/// Multiplies each use by `factor_of(it)`.
template <typename FactorOf>
void scale_uses(const Analysis& analysis, Scenario& scenario, std::uint32_t rank,
                const FactorOf& factor_of) {
  std::vector<float> factors(scenario.graph().ranks[rank].pieces.size(), 1);
  visit_uses(analysis, rank, [&](const Use& use) {
    const double factor = factor_of(use);
    if (use.of == Use::kPiece) factors[use.index] = static_cast<float>(factor);
    if (use.of == Use::kNode) scenario.durations_ns[use.index] *= factor;
    if (use.of != Use::kDelay) return;
    std::int64_t& delay_ns = scenario.delays_ns[use.index];
    delay_ns = static_cast<std::int64_t>(factor * static_cast<double>(delay_ns));
  });
  scenario.scale_pieces(rank, [&](std::size_t i) { return factors[i]; });
}

/// A value for each run of each kernel or operator that computes.
using RunValues = std::unordered_map<UseKey, std::vector<double>>;

/// Their times.
RunValues compute_runs(const Analysis& analysis, std::uint32_t rank) {
  RunValues times_ns;
  std::size_t last = kNoIndex;
  visit_uses(analysis, rank, [&](const Use& use) {
    if (kind_in(use.key) != TimeKind::kCompute) return;
    std::vector<double>& own = times_ns[use.key];
    if (std::exchange(last, use.index) != use.index || own.empty()) own.push_back(0);
    own.back() += static_cast<double>(use.time.length_ns());
  });
  return times_ns;
}

/// Multiplies each run that has one of `factors` by it, and each other use by `factor_of(it)`.
template <typename FactorOf>
void scale_runs(const Analysis& analysis, Scenario& scenario, std::uint32_t rank,
                const RunValues& factors, const FactorOf& factor_of) {
  std::unordered_map<UseKey, std::size_t> places;
  std::size_t last = kNoIndex;
  scale_uses(analysis, scenario, rank, [&](const Use& use) {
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

/// Scaled to the length of `like`'s capture, if that has other steps.
UseTotals totals_of(const Analysis& analysis, std::uint32_t rank, std::uint32_t like) {
  const auto own = static_cast<double>(analysis.steps().ranks[rank].steps.size());
  const auto wanted = static_cast<double>(analysis.steps().ranks[like].steps.size());
  const double weight = own > 0 && wanted > 0 ? wanted / own : 1;
  UseTotals totals;
  visit_uses(analysis, rank, [&](const Use& use) {
    totals[use.key] += weight * static_cast<double>(use.time.length_ns());
  });
  return totals;
}

}  // namespace

std::vector<Excess> make_like_peers(const Analysis& analysis, Scenario& scenario,
                                    std::uint32_t rank, std::span<const std::uint32_t> others) {
  std::vector<UseTotals> peers;
  const std::vector<std::uint32_t> others_alike = peers_of(analysis, rank, others);
  peers.reserve(others_alike.size());
  for (const std::uint32_t peer : others_alike) peers.push_back(totals_of(analysis, peer, rank));
  if (peers.empty()) return {};
  std::map<UseKey, Excess> own;
  visit_uses(analysis, rank, [&](const Use& use) {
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
  std::vector<Excess> found;
  for (auto& [key, excess] : own) {
    if (excess.peers_ns == 0 && excess.own_ns > 0 && excess.kind == TimeKind::kCompute) {
      excess.peers_ns = median_time_ns(theirs_ns.at(key % kTimeKinds)) * excess.own_ns /
                        alone_ns.at(key % kTimeKinds);
    }
    found.push_back(excess);
  }
  const RunValues factors =
      factors_by_run(compute_runs(analysis, rank), compute_runs(analysis, others_alike[0]), own);
  scale_runs(analysis, scenario, rank, factors, [&](const Use& use) {
    const Excess& excess = own[use.key];
    return excess.own_ns > 0 ? excess.peers_ns / excess.own_ns : 1;
  });
  std::ranges::stable_sort(found, std::greater(),
                           [](auto& one) { return one.own_ns - one.peers_ns; });
  return found;
}

void start_together(const Analysis& analysis, Scenario& scenario) {
  const Graph& graph = analysis.graph();
  const Collectives& all = *analysis.collectives();
  std::vector<std::int64_t> behind_ns(graph.ranks.size());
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
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (graph.edges_to(id).empty()) scenario.delays_ns[id] -= behind_ns[graph.nodes[id].rank];
  }
}

std::optional<model::LabelId> even_out_ranks(const Analysis& analysis, Scenario& scenario) {
  struct Runs {
    std::vector<double> sums_ns;
    double ranks = 0;
    double spread_ns = 0;
  };
  // Ranks that run a name equally often do the same job: the stages of a pipeline do not.
  std::map<std::pair<UseKey, std::size_t>, Runs> all;
  for (const RankView& view : analysis.ranks()) {
    for (const auto& [key, times_ns] : compute_runs(analysis, view.index)) {
      Runs& runs = all[{key, times_ns.size()}];
      runs.sums_ns.resize(times_ns.size());
      std::ranges::transform(runs.sums_ns, times_ns, runs.sums_ns.begin(), std::plus());
      ++runs.ranks;
    }
  }
  for (const RankView& view : analysis.ranks()) {
    RunValues factors = compute_runs(analysis, view.index);
    for (auto& [key, values] : factors) {
      Runs& runs = all[{key, values.size()}];
      for (std::size_t i = 0; i < values.size(); ++i) {
        const double mean_ns = runs.sums_ns[i] / runs.ranks;
        runs.spread_ns += std::abs(values[i] - mean_ns);
        values[i] = values[i] > 0 ? mean_ns / values[i] : 1;
      }
    }
    scale_runs(analysis, scenario, view.index, factors, [](const Use&) { return 1.0; });
  }
  const auto most =
      std::ranges::max_element(all, {}, [](auto& entry) { return entry.second.spread_ns; });
  if (most == all.end()) return std::nullopt;
  return most->first.first / kTimeKinds;
}

double compute_time_ns(const Analysis& analysis, std::uint32_t rank) {
  double total_ns = 0;
  visit_uses(analysis, rank, [&](const Use& use) {
    if (kind_in(use.key) == TimeKind::kCompute)
      total_ns += static_cast<double>(use.time.length_ns());
  });
  return total_ns;
}

}  // namespace weft::analysis
