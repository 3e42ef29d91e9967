#include "profiler/analysis/graph/reduction.h"

#include <algorithm>

#include "storage/model/columns.h"

namespace weft::analysis {
namespace {

// A node with more terms than this becomes a vertex. Any limit gives the same times. Work gets the
// host's terms with each launch, so it needs room for more.
constexpr std::size_t kMostHostTerms = 4;
constexpr std::size_t kMostWorkTerms = 8;

/// Lets each rank run until it needs a join that another has yet to reach.
class Solver {
 public:
  Solver(std::span<const ReducedRank* const> ranks, const Collectives& collectives)
      : ranks_(ranks),
        collectives_(collectives),
        cursors_(ranks.size()),
        solution_{Joins(collectives.matched.size()),
                  std::vector<std::vector<std::int64_t>>(ranks.size(), {0})} {
    for (const Collective& one : collectives.matched) states_.push_back({one.calls.size()});
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      solution_.times_ns[rank].reserve(ranks[rank]->term_ends.size());
      ready_.push_back(rank);
    }
  }

  Solution solve() && {
    do {
      while (!ready_.empty()) {
        const std::uint32_t rank = ready_.back();
        ready_.pop_back();
        advance(rank);
      }
    } while (break_circle());
    return std::move(solution_);
  }

 private:
  struct Cursor {
    std::size_t meeting = 0;
    std::uint32_t awaited = kNoIndex;  // A collective.
  };
  struct JoinState {
    std::size_t missing = 0;
    std::int64_t traced_ns = kAllTime.start_ns;  // The last of the arrivals so far, in the trace.
  };

  void advance(std::uint32_t rank) {
    const ReducedRank& own = *ranks_[rank];
    std::vector<std::int64_t>& times_ns = solution_.times_ns[rank];
    Cursor& cursor = cursors_[rank];
    for (std::size_t vertex = times_ns.size(); vertex < own.term_ends.size(); ++vertex) {
      std::int64_t time_ns = kAllTime.start_ns;
      for (std::size_t i = own.term_ends[vertex - 1]; i < own.term_ends[vertex]; ++i)
        time_ns = std::max(time_ns, later_by(times_ns[own.sources[i]], own.offsets_ns[i]));
      if (cursor.meeting < own.meetings.size() && own.meetings[cursor.meeting].vertex == vertex) {
        const ReducedRank::Meeting& meeting = own.meetings[cursor.meeting];
        const std::uint32_t collective = collectives_.call({rank, meeting.call}).collective;
        if (!meeting.is_join) {
          arrive(collective, {time_ns, {rank, meeting.call}}, meeting.traced_ns);
        } else if (states_[collective].missing > 0) {
          cursor.awaited = collective;
          return;
        } else {
          time_ns = solution_.joins[collective].time_ns;
        }
        ++cursor.meeting;
      }
      times_ns.push_back(time_ns);
    }
  }

  void arrive(std::uint32_t collective, Join arrival, std::int64_t traced_ns) {
    JoinState& state = states_[collective];
    if (state.missing == 0) return;
    Join& join = solution_.joins[collective];
    const bool is_tie_won =
        arrival.time_ns == join.time_ns && arrival.last.rank_index < join.last.rank_index;
    if (arrival.time_ns > join.time_ns || is_tie_won) join = arrival;
    state.traced_ns = std::max(state.traced_ns, traced_ns);
    if (--state.missing == 0) release(collective);
  }

  void release(std::uint32_t collective) {
    for (const CallRef ref : collectives_.matched[collective].calls) {
      if (cursors_[ref.rank_index].awaited != collective) continue;
      cursors_[ref.rank_index].awaited = kNoIndex;
      ready_.push_back(ref.rank_index);
    }
  }

  /// The earliest join that a rank waits for goes ahead, as long after the arrivals that it has as
  /// in the trace. Returns false if no rank waits.
  bool break_circle() {
    std::optional<std::pair<std::int64_t, std::uint32_t>> first;
    for (std::size_t rank = 0; rank < cursors_.size(); ++rank) {
      const Cursor& cursor = cursors_[rank];
      if (cursor.awaited == kNoIndex) continue;
      const std::pair own(ranks_[rank]->meetings[cursor.meeting].traced_ns, cursor.awaited);
      first = std::min(first.value_or(own), own);
    }
    if (!first) return false;
    const auto [traced_ns, collective] = *first;
    Join& join = solution_.joins[collective];
    join.time_ns = join.last.rank_index == kNoIndex
                       ? traced_ns
                       : later_by(join.time_ns, traced_ns - states_[collective].traced_ns);
    solution_.dropped_edges +=
        static_cast<std::int64_t>(std::exchange(states_[collective].missing, 0));
    release(collective);
    return true;
  }

  std::span<const ReducedRank* const> ranks_;
  const Collectives& collectives_;
  std::vector<Cursor> cursors_;    // By rank.
  std::vector<JoinState> states_;  // By collective.
  std::vector<std::uint32_t> ready_;
  Solution solution_;
};

}  // namespace

std::size_t ReducedRank::bytes() const {
  return std::span(term_ends).size_bytes() + std::span(sources).size_bytes() +
         std::span(offsets_ns).size_bytes() + std::span(meetings).size_bytes();
}

Reducer::Reducer(const RankScenario& scenario)
    : scenario_(scenario), graph_(scenario.graph()), arriving_calls_(graph_.first_host, kNoIndex) {
  const std::size_t count = graph_.nodes.size();
  model::reserve_column(starts_, count);
  model::reserve_column(places_, count);
  model::reserve_column(terms_, count);
  starts_.resize(count);
  places_.resize(count);
  for (NodeId join = graph_.first_join; join < count; ++join) {
    const std::uint32_t call = graph_.nodes[join].event;
    arriving_calls_[graph_.call_nodes[call] - 1] = call;
  }
  for (const NodeId id : graph_.order) add_node(id);
}

void Reducer::add_node(NodeId id) {
  const Node& node = graph_.nodes[id];
  Place& place = places_[id] = {id};
  if (node.kind == NodeKind::kJoin) {
    start_at(id, add_vertex(place));
    reduced_.meetings.push_back({terms_.back().source, node.event, true, node.time.start_ns});
    return;
  }
  const std::span edges = node.is_fixed ? std::span<const Edge>() : graph_.edges_to(id);
  const std::int64_t delay_ns = node.is_fixed ? node.time.start_ns : scenario_.delays_ns[id];
  bool is_wait = node.kind == NodeKind::kHostWait;
  if (edges.empty()) merge(Term{0, delay_ns});
  for (const Edge& edge : edges) {
    if (!scenario_.holds(edge)) continue;
    const std::int64_t gap_ns =
        later_by(later_by(scenario_.length_ns(edge.from), edge.lag_ns), delay_ns);
    if (edge.kind == EdgeKind::kStreamOrder ||
        (id >= graph_.first_host && edge.from == id - 1 && edge.from >= graph_.first_host)) {
      place = {places_[edge.from].chain, later_by(places_[edge.from].depth_ns, gap_ns)};
    }
    if (edges.size() == 1 && node.kind == NodeKind::kHost) {
      starts_[id] = starts_[edge.from];
      starts_[id].shift_ns = later_by(starts_[id].shift_ns, gap_ns);
      return;
    }
    is_wait &= edge.kind != EdgeKind::kQueueFull;  // Those can be as many as the launches.
    merge(Moment{edge.from, gap_ns});
  }
  const std::uint32_t call = id < graph_.first_host ? arriving_calls_[id] : kNoIndex;
  const std::size_t most = id < graph_.first_host ? kMostWorkTerms : kMostHostTerms;
  // What follows a transfer or a wait then has one term for it, on its chain.
  const bool is_cut = (is_wait || node.work == Work::kCommunication) && merged_.size() > 1;
  if (call == kNoIndex && !is_cut && merged_.size() <= most) {
    starts_[id] = {static_cast<std::uint32_t>(terms_.size()),
                   static_cast<std::uint32_t>(merged_.size())};
    terms_.insert(terms_.end(), merged_.begin(), merged_.end());
    merged_.clear();
    return;
  }
  start_at(id, add_vertex(place));
  if (call != kNoIndex)
    reduced_.meetings.push_back({terms_.back().source, call, false, node.time.start_ns});
}

void Reducer::merge(Moment moment) {
  if (moment.node == kNoNode) return merge(Term{0, moment.after_ns});
  const Start start = starts_[moment.node];
  const std::int64_t shift_ns = later_by(start.shift_ns, moment.after_ns);
  for (const Term term : std::span(terms_).subspan(start.first, start.count))
    merge(Term{term.source, later_by(term.offset_ns, shift_ns)});
}

/// Of two terms on one chain, the earlier is left out if the chain makes the later at least as
/// late.
void Reducer::merge(Term term) {
  const Place place = vertex_places_[term.source];
  for (std::size_t i = merged_.size(); i-- > 0;) {
    const Term known = merged_[i];
    const Place known_place = vertex_places_[known.source];
    if (known_place.chain != place.chain) continue;
    const std::int64_t own_ns = later_by(term.offset_ns, place.depth_ns);
    const std::int64_t known_ns = later_by(known.offset_ns, known_place.depth_ns);
    if (known.source >= term.source && known_ns >= own_ns) return;
    if (term.source < known.source || own_ns < known_ns) continue;
    merged_[i] = merged_.back();
    merged_.pop_back();
  }
  merged_.push_back(term);
}

Vertex Reducer::add_vertex(Place place) {
  for (const Term term : merged_) {
    reduced_.sources.push_back(term.source);
    reduced_.offsets_ns.push_back(term.offset_ns);
  }
  merged_.clear();
  reduced_.term_ends.push_back(static_cast<std::uint32_t>(reduced_.sources.size()));
  vertex_places_.push_back(place);
  return static_cast<Vertex>(vertex_places_.size() - 1);
}

void Reducer::start_at(NodeId id, Vertex vertex) {
  starts_[id] = {static_cast<std::uint32_t>(terms_.size()), 1};
  terms_.push_back({vertex});
}

Vertex Reducer::latest_of(std::span<const Moment> moments) {
  for (const Moment moment : moments) {
    merge(moment);
    if (merged_.size() <= kMostWorkTerms) continue;
    // A chain of its own, which no node has.
    const auto chain = static_cast<NodeId>(graph_.nodes.size() + vertex_places_.size());
    merged_ = {Term{add_vertex({chain})}};
  }
  return add_vertex({});
}

ReducedRank Reducer::finish() && {
  reduced_.term_ends.shrink_to_fit();
  reduced_.sources.shrink_to_fit();
  reduced_.offsets_ns.shrink_to_fit();
  reduced_.meetings.shrink_to_fit();
  return std::move(reduced_);
}

Solution solve(std::span<const ReducedRank* const> ranks, const Collectives& collectives) {
  return Solver(ranks, collectives).solve();
}

}  // namespace weft::analysis
