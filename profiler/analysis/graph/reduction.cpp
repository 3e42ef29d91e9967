#include "profiler/analysis/graph/reduction.h"

#include <algorithm>

#include "storage/model/columns.h"
#include "storage/model/varint.h"

namespace weft::analysis {
namespace {

// A node with more terms than this becomes a vertex. Any limit gives the same times. Work gets the
// host's terms with each launch, so it needs room for more.
constexpr std::size_t kMostHostTerms = 4;
constexpr std::size_t kMostWorkTerms = 8;

/// Lets each rank run until it needs a join that another has yet to reach.
class Solver {
 public:
  Solver(std::span<const std::shared_ptr<const ReducedRank>> ranks, const Collectives& collectives)
      : collectives_(collectives),
        solution_{Joins(collectives.matched.size()),
                  std::vector<std::vector<std::int64_t>>(ranks.size(), {0})} {
    for (const Collective& one : collectives.matched) states_.push_back({one.calls.size()});
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      cursors_.push_back({{ranks[rank]->data(), ranks[rank]->size()}});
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
    model::VarintReader vertices;
    std::int64_t traced_ns = 0;        // Of the last meeting that was read.
    std::uint32_t awaited = kNoIndex;  // A collective.
  };
  struct JoinState {
    std::size_t missing = 0;
    std::int64_t traced_ns = kAllTime.start_ns;  // The last of the arrivals so far, in the trace.
  };

  void advance(std::uint32_t rank) {
    std::vector<std::int64_t>& times_ns = solution_.times_ns[rank];
    Cursor& cursor = cursors_[rank];
    model::VarintReader& in = cursor.vertices;
    while (!in.at_end()) {
      const auto meeting = static_cast<Meeting>(in.read());
      CallRef call{rank};
      if (meeting != Meeting::kNone) {
        call.call = static_cast<std::uint32_t>(in.read());
        cursor.traced_ns = static_cast<std::int64_t>(cursor.traced_ns + model::unzigzag(in.read()));
      }
      std::int64_t time_ns = kAllTime.start_ns;
      for (std::uint64_t terms = in.read(); terms > 0; --terms) {
        const std::int64_t source_ns = times_ns[times_ns.size() - in.read()];
        const auto offset_ns = static_cast<std::int64_t>(model::unzigzag(in.read()));
        time_ns = std::max(time_ns, later_by(source_ns, offset_ns));
      }
      if (meeting != Meeting::kNone) {
        const std::uint32_t collective = collectives_.call(call).collective;
        if (meeting == Meeting::kArrival) {
          arrive(collective, {time_ns, call}, cursor.traced_ns);
        } else if (states_[collective].missing > 0) {
          cursor.awaited = collective;  // release() gives the vertex its time.
          return;
        } else {
          time_ns = solution_.joins[collective].time_ns;
        }
      }
      times_ns.push_back(time_ns);
    }
    times_ns.shrink_to_fit();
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
      solution_.times_ns[ref.rank_index].push_back(solution_.joins[collective].time_ns);
      ready_.push_back(ref.rank_index);
    }
  }

  /// The earliest join that a rank waits for goes ahead, as long after the arrivals that it has as
  /// in the trace. Returns false if no rank waits.
  bool break_circle() {
    std::optional<std::pair<std::int64_t, std::uint32_t>> first;
    for (const Cursor& cursor : cursors_) {
      if (cursor.awaited == kNoIndex) continue;
      const std::pair own(cursor.traced_ns, cursor.awaited);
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

  const Collectives& collectives_;
  std::vector<Cursor> cursors_;    // By rank.
  std::vector<JoinState> states_;  // By collective.
  std::vector<std::uint32_t> ready_;
  Solution solution_;
};

}  // namespace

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
    start_at(id, add_vertex(place, Meeting::kJoin, node.event, node.time.start_ns));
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
  const Meeting meeting = call == kNoIndex ? Meeting::kNone : Meeting::kArrival;
  start_at(id, add_vertex(place, meeting, call, node.time.start_ns));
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

Vertex Reducer::add_vertex(Place place, Meeting meeting, std::uint32_t call,
                           std::int64_t traced_ns) {
  const auto put = [&](std::uint64_t number) {
    model::put_varint(std::back_inserter(reduced_), number);
  };
  put(static_cast<std::uint64_t>(meeting));
  if (meeting != Meeting::kNone) {
    put(call);
    put(model::zigzag(traced_ns - std::exchange(last_traced_ns_, traced_ns)));
  }
  put(merged_.size());
  for (const Term term : merged_) {
    put(vertex_places_.size() - term.source);
    put(model::zigzag(term.offset_ns));
  }
  merged_.clear();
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
  reduced_.shrink_to_fit();
  return std::move(reduced_);
}

Solution solve(std::span<const std::shared_ptr<const ReducedRank>> ranks,
               const Collectives& collectives) {
  return Solver(ranks, collectives).solve();
}

}  // namespace weft::analysis
