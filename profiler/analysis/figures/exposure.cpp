#include "profiler/analysis/figures/exposure.h"

#include <algorithm>
#include <utility>

#include "profiler/analysis/sorting.h"

// Each cause in turn claims what is left of the exposed time, so every nanosecond gets exactly one.
namespace weft::analysis {
namespace {

/// Of what the busiest stream computes. A side stream may do a little arithmetic, such as a
/// collective's sums, and is still no compute stream.
constexpr double kLeastComputeShare = 0.25;

std::vector<bool> find_compute_streams(const RankView& view) {
  const model::Events& events = view.events;
  std::vector<double> computed_ns(view.rank.tracks.size());
  double most_ns = 0;
  for (std::size_t event = 0; event < events.size(); ++event) {
    if (view.work[event] != Work::kCompute) continue;
    most_ns = std::max(most_ns, computed_ns[events.track[event]] +=
                                static_cast<double>(events.duration_ns[event]));
  }
  std::vector<bool> computes;
  computes.reserve(computed_ns.size());
  for (const double ns : computed_ns)
    computes.push_back(ns > 0 && ns >= kLeastComputeShare * most_ns);
  return computes;
}

/// The start of each call, for as long as it waited.
std::vector<ExposedPiece> list_peer_waits(const RankView& view, const RankCalls& calls) {
  std::vector<ExposedPiece> waits;
  for (std::uint32_t index = 0; index < calls.calls.size(); ++index) {
    const Call& call = calls.calls[index];
    std::int64_t left_ns = call.wait_ns.value_or(0);
    std::int64_t done_ns = call.time.start_ns;
    for (const EventId event : call.events) {
      if (left_ns <= 0) break;
      Interval time = view.time_of(event).clipped_to({done_ns, kAllTime.end_ns});
      time.end_ns = time.start_ns + std::min(left_ns, time.length_ns());
      waits.push_back({time, event, kNoEvent, index, Cause::kPeerWait, true});
      left_ns -= time.length_ns();
      done_ns = time.end_ns;
    }
  }
  return waits;
}

/// All communication, with the cause that its place gives away; kUnknown where that takes more.
std::vector<ExposedPiece> list_communication(const RankView& view, const RankCalls& calls,
                                             const std::vector<bool>& computes) {
  std::vector<std::pair<EventId, std::uint32_t>> owners;
  for (std::uint32_t index = 0; index < calls.calls.size(); ++index) {
    for (const EventId event : calls.calls[index].events) owners.emplace_back(event, index);
  }
  std::sort(owners.begin(), owners.end());
  auto owner = owners.begin();
  std::vector<ExposedPiece> pieces;
  for (const EventId event : view.events_of(Work::kCommunication)) {
    while (owner != owners.end() && owner->first < event) ++owner;
    const Role& role = view.role_of(event);
    Cause cause = Cause::kUnknown;
    if (role.is(Tag::kResultWait)) {
      cause = Cause::kResultNeeded;
    } else if (computes[view.events.track[event]] && !role.is(Tag::kPostedMessage)) {
      cause = Cause::kComputeStream;
    }
    const bool is_owned = owner != owners.end() && owner->first == event;
    pieces.push_back({view.time_of(event), event, kNoEvent, is_owned ? owner->second : kNoIndex,
                      cause, cause != Cause::kUnknown});
  }
  return pieces;
}

/// Asks the graph why compute stood still during communication on a stream of its own.
class Stalls {
 public:
  Stalls(const RankGraph& graph, const std::vector<bool>& computes) : graph_(graph) {
    const RankView& view = *graph.view;
    for (NodeId id = 0; id < graph.first_host; ++id) {
      const Node& node = graph.nodes[id];
      if (node.work == Work::kCompute ||
          (node.work != Work::kCommunication && computes[view.events.track[node.event]])) {
        followers_.emplace_back(node.time.start_ns, node.event, id);
      }
    }
    for (const HostPiece& piece : graph.pieces) {
      if (piece.kind == TimeKind::kCompute)
        followers_.emplace_back(piece.start_ns, piece.event, kNoNode);
    }
    sort_by_merging_runs(followers_, std::less());
  }

  /// Sets the cause of `piece`, whether that was observed, and the compute that comes next.
  void explain(ExposedPiece& piece) const {
    const Interval time = graph_.calls.aligned(piece.time);
    const auto next = std::ranges::partition_point(
        followers_, [&](auto& one) { return std::get<0>(one) < time.end_ns; });
    const NodeId follower = next == followers_.end() ? kNoNode : std::get<2>(*next);
    if (next != followers_.end()) piece.other = std::get<1>(*next);
    const Edge* launch = nullptr;
    for (const Edge& edge :
         follower == kNoNode ? std::span<const Edge>() : graph_.edges_to(follower)) {
      const Node& from = graph_.nodes[edge.from];
      const bool is_last =
          from.time.end_ns + edge.lag_ns + graph_.nodes[follower].delay_ns == std::get<0>(*next);
      if (edge.kind == EdgeKind::kLaunch && from.time.end_ns > time.start_ns) launch = &edge;
      if (from.work != Work::kCommunication || from.time.end_ns <= time.start_ns) continue;
      if (is_last || edge.is_observed) return set(piece, Cause::kResultNeeded, edge.is_observed);
    }
    const NodeId host = graph_.host_node_at(time.end_ns);
    if (host != kNoNode && graph_.nodes[host].kind == NodeKind::kHostWait &&
        graph_.nodes[host].time.end_ns >= time.end_ns &&
        graph_.nodes[host - 1].time.end_ns < time.end_ns) {
      const auto is_recorded = [](const Edge& edge) {
        return edge.kind != EdgeKind::kThreadOrder && edge.is_observed;
      };
      return set(piece, Cause::kResultNeeded,
                 std::ranges::any_of(graph_.edges_to(host), is_recorded));
    }
    if (launch != nullptr) return set(piece, Cause::kLateLaunch, launch->is_observed);
    // On the host, compute that resumes by itself was held up by nothing but its own thread.
    if (next != followers_.end() && follower == kNoNode) set(piece, Cause::kLateLaunch, false);
  }

 private:
  static void set(ExposedPiece& piece, Cause cause, bool is_observed) {
    piece.cause = cause;
    piece.is_observed = is_observed;
  }

  const RankGraph& graph_;
  std::vector<std::tuple<std::int64_t, EventId, NodeId>>
      followers_;  // Compute, and copies on its streams.
};

bool starts_sooner(const ExposedPiece& a, const ExposedPiece& b) {
  return a.time.start_ns < b.time.start_ns;
}

/// Moves the time that the claims of this cause cover from `left` to `pieces`.
void grant_claims(const std::vector<ExposedPiece>& claims, Cause cause, IntervalSet& left,
                  std::vector<ExposedPiece>& pieces) {
  std::vector<Interval> granted;
  auto free = left.intervals().begin();
  const auto end = left.intervals().end();
  std::int64_t done_ns = kAllTime.start_ns;
  for (const ExposedPiece& claim : claims) {
    if (claim.cause != cause || claim.time.end_ns <= done_ns) continue;
    const Interval wanted = {std::max(claim.time.start_ns, done_ns), claim.time.end_ns};
    done_ns = wanted.end_ns;
    for (; free != end && free->start_ns < wanted.end_ns; ++free) {
      if (const Interval part = free->clipped_to(wanted); part.length_ns() > 0) {
        pieces.emplace_back(claim).time = part;
        granted.push_back(part);
      }
      if (free->end_ns > wanted.end_ns) break;  // The next claim may want the rest of it.
    }
  }
  if (!granted.empty()) left = left.subtract(IntervalSet(std::move(granted)));
}

void add_to(CauseTotals& totals, const ExposedPiece& piece, Interval within = kAllTime) {
  CauseTotal& total = totals[static_cast<std::size_t>(piece.cause)];
  const std::int64_t ns = piece.time.clipped_to(within).length_ns();
  total.ns += ns;
  if (piece.is_observed) total.observed_ns += ns;
}

/// Where steps overlap, the earlier has the time.
std::vector<CauseTotals> total_by_step(const std::vector<ExposedPiece>& pieces,
                                       const std::vector<StepBreakdown>& steps) {
  std::vector<CauseTotals> totals(steps.size());
  std::int64_t done_ns = kAllTime.start_ns;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Interval span = {std::max(steps[i].time.span.start_ns, done_ns),
                           steps[i].time.span.end_ns};
    if (span.length_ns() <= 0) continue;
    done_ns = span.end_ns;
    auto piece = std::ranges::partition_point(
        pieces, [&](auto& one) { return one.time.end_ns <= span.start_ns; });
    for (; piece != pieces.end() && piece->time.start_ns < span.end_ns; ++piece)
      add_to(totals[i], *piece, span);
  }
  return totals;
}

void add_to_call(Exposure& exposure, const ExposedPiece& piece, const std::vector<Call>& calls) {
  if (piece.cause == Cause::kPeerWait) {
    exposure.peer_waits_ns.resize(calls.size());
    exposure.peer_waits_ns[piece.call] += piece.time.length_ns();
    return;
  }
  const Call& call = calls[piece.call];
  ExposedTransfers& transfers = exposure.transfers[{call.op, call.is_gradient_bucket}];
  add_to(transfers.causes, piece);
  transfers.most_bytes = std::max(transfers.most_bytes, call.bytes.value_or(0));
  if (piece.time.length_ns() > transfers.longest.time.length_ns()) transfers.longest = piece;
}

}  // namespace

const char* cause_name(Cause cause) {
  constexpr std::array kNames = {"peer_wait", "compute_stream", "result_needed", "late_launch",
                                 "unknown"};
  return kNames[static_cast<std::size_t>(cause)];
}

const char* cause_text(Cause cause) {
  constexpr std::array kTexts = {"waiting for a peer", "queued on the compute stream",
                                 "compute waiting for its result", "the host launching too late",
                                 "unknown"};
  return kTexts[static_cast<std::size_t>(cause)];
}

Exposure explain_exposure(const RankGraph& graph, const std::vector<StepBreakdown>& steps,
                          Interval window) {
  const RankView& view = *graph.view;
  const RankCalls& calls = graph.calls;
  IntervalSet left = view.activity().exposed.intersect(IntervalSet({window}));
  if (left.intervals().empty()) return {};
  const std::vector<bool> computes = find_compute_streams(view);
  std::vector<ExposedPiece> claims = list_peer_waits(view, calls);
  const std::vector<ExposedPiece> communication = list_communication(view, calls, computes);
  claims.insert(claims.end(), communication.begin(), communication.end());
  std::stable_sort(claims.begin(), claims.end(), starts_sooner);

  std::vector<ExposedPiece> pieces;
  for (const Cause cause : kCauses) grant_claims(claims, cause, left, pieces);
  std::stable_sort(pieces.begin(), pieces.end(), starts_sooner);
  Exposure exposure;
  std::optional<Stalls> stalls;
  for (ExposedPiece& piece : pieces) {
    if (piece.cause == Cause::kUnknown) {
      if (!stalls) stalls.emplace(graph, computes);
      stalls->explain(piece);
    }
    add_to(exposure.totals, piece);
    if (piece.call != kNoIndex) add_to_call(exposure, piece, calls.calls);
  }
  exposure.steps = total_by_step(pieces, steps);
  return exposure;
}

}  // namespace weft::analysis
