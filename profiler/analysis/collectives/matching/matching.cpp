// Within a group, calls are matched by sequence number, or else by order (see pairing.cpp). Where
// the trace names no groups, streams of different ranks whose calls end together are one, so groups
// that make the same calls at the same moments can be mistaken for one. Sends meet receives in
// order, for each pair of ranks. Batches that name no peer are matched by their ends, once the
// clocks are aligned. The shares and limits here are judgements, not derived values.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "profiler/analysis/collectives/matching/pairing.h"
#include "profiler/analysis/collectives/stages.h"

namespace weft::analysis {
namespace {

/// Bounds the work on a stream whose group is unknown.
constexpr std::size_t kGroupsTried = 32;
/// The share of a stream's calls that must end with a group's for it to belong to that. It is high,
/// since a wrong yes merges two groups, but not all, since a few calls of one group end apart.
constexpr double kShareToFormGroup = 0.8;
/// The same for a stream that is left over, which can merge no groups and has nowhere else to go.
constexpr double kShareToJoinGroup = 0.3;
/// To overrule a host name that says one clock, nearly all calls must end together under an offset.
constexpr double kShareForOtherClock = 0.9;
/// A custom all-reduce ends in a barrier, which all members leave within this time.
constexpr std::int64_t kBarrierExitNs = 5'000;

/// One rank's calls in one group, or on one stream, or to or from one peer, in the order of issue.
struct CallList {
  std::vector<CallRef> refs;
  std::vector<TimedCall> calls;
  std::vector<std::int64_t> places;  ///< Peers' calls that have the same are one collective.

  std::uint32_t rank_index() const { return refs[0].rank_index; }
};

/// Lists that take part in the same calls. The first is the reference.
using Peers = std::vector<CallList>;

/// What the trace tells of who takes part in a call.
struct Scope {
  enum Kind : std::uint8_t { kGroup, kMessage, kExchange, kUnknown };
  Kind kind = kUnknown;
  int job = 0;
  std::uint32_t group = kNoIndex;
  std::pair<int, int> ends{};  ///< A message's sender and receiver, counted within the group.
  bool is_signal = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>.
  auto operator<=>(const Scope&) const = default;
};

TimedCall timed(const Call& call, const CallHints& hints) {
  TimedCall result{.time = call.time, .synchronises = traits(call.op).synchronises};
  if (hints.is_vague) return result;
  // NCCL's barrier is an all-reduce kernel.
  if (!traits(call.op).is_message)
    result.op = call.op == Op::kBarrier && !hints.is_gloo ? Op::kAllReduce : op_family(call.op);
  if (!traits(call.op).sizes_differ) {
    const auto elements =
        call.op == Op::kRecv ? std::max(call.in_elems, call.out_elems) : call.in_elems;
    result.size = elements.value_or(call.bytes.value_or(hints.bytes_per_rank.value_or(-1)));
  }
  return result;
}

void add_collective(MatchState& state, std::vector<CallRef> calls) {
  std::ranges::sort(calls, {}, [](CallRef ref) { return std::pair(ref.rank_index, ref.call); });
  for (const CallRef ref : calls) state.call(ref).collective = state.matched.size();
  state.matched.push_back({.calls = std::move(calls)});
}

bool has_subgroups(const MatchState& state, std::uint32_t index) {
  return std::ranges::any_of(state.listed_groups[index], [&](std::uint32_t id) {
    return state.groups[id].size > 1 && state.groups[id].size < state.job_size(index);
  });
}

std::optional<int> position_of(const MatchState& state, CallRef ref) {
  if (const auto stated = state.hint(ref).position) return stated;
  const int number = state.rank_number(ref.rank_index);
  const std::uint32_t group = state.call(ref).group;
  if (group != kNoIndex) return calls::position_in(state.groups[group].ranks, number);
  return number - model::first_rank_of_job(state.run.ranks[ref.rank_index]);
}

void add_lists_of_rank(const MatchState& state, std::uint32_t index,
                       std::map<Scope, Peers>& scopes) {
  const std::vector<Call>& calls = state.ranks[index].calls;
  const std::vector<CallHints>& hints = state.hints[index];
  const int job = state.job(index);
  const bool mixes_groups = has_subgroups(state, index);
  // All-to-alls and pipeline messages run as the same kernel. The rest of its stream tells which.
  std::set<model::TrackId> collective_streams;
  for (std::uint32_t at = 0; at < calls.size(); ++at) {
    if (!traits(calls[at].op).is_message) collective_streams.insert(hints[at].track);
  }
  // The last two tell apart the lists that a rank has in one scope.
  std::map<std::tuple<Scope, std::int64_t, Op>, CallList> lists;
  const auto add = [&](std::uint32_t at, Scope scope, std::int64_t part, Op op = Op::kUnknown) {
    lists[{scope, part, op}].refs.push_back({index, at});
  };
  for (std::uint32_t at = 0; at < calls.size(); ++at) {
    const Call& call = calls[at];
    if (traits(call.op).is_message &&
        !(hints[at].is_vague && collective_streams.contains(hints[at].track))) {
      if (call.op == Op::kSendRecv && call.sequence && call.group != kNoIndex)
        add(at, {Scope::kExchange, job, call.group}, 0);
      const auto own =
          call.peer && traits(call.op).has_peer ? position_of(state, {index, at}) : std::nullopt;
      if (!own) continue;
      const bool sends = call.op == Op::kSend || call.op == Op::kSignal;
      const auto ends = sends ? std::pair(*own, *call.peer) : std::pair(*call.peer, *own);
      const bool is_signal = call.op == Op::kSignal || call.op == Op::kWaitSignal;
      add(at, {Scope::kMessage, job, call.group, ends, is_signal}, sends ? 1 : 0);
    } else if (call.group != kNoIndex) {
      add(at, {Scope::kGroup, job, call.group},
          call.sequence ? hints[at].position.value_or(-1) : -1);
    } else if (!hints[at].is_gloo) {
      // A fused op uses several streams. In a CUDA graph several groups share one, and each has its
      // own ops.
      add(at, {Scope::kUnknown, job}, traits(call.op).is_fused ? -1 : std::int64_t{hints[at].track},
          mixes_groups ? timed(call, hints[at]).op : Op::kUnknown);
    }
  }
  for (auto& [key, list] : lists) {
    std::ranges::stable_sort(list.refs, {}, [&](CallRef ref) { return state.hint(ref).issued_ns; });
    for (const CallRef ref : list.refs) {
      list.places.push_back(std::ssize(list.calls));
      list.calls.push_back(timed(state.call(ref), state.hint(ref)));
    }
    scopes[std::get<Scope>(key)].push_back(std::move(list));
  }
}

bool share_clock(const MatchState& state, const CallList& a, const CallList& b) {
  return state.clocks[a.rank_index()] == state.clocks[b.rank_index()];
}

Pairing pair_lists(const MatchState& state, const CallList& reference, const CallList& list,
                   bool is_one_group) {
  const bool is_one_clock = share_clock(state, reference, list);
  Pairing pairing = pair_calls(reference.calls, list.calls, {is_one_clock, is_one_group});
  if (!is_one_clock || 2 * pairing.agreeing > pairing.possible) return pairing;
  Pairing moved = pair_calls(reference.calls, list.calls, {});  // Hosts can share a name.
  const auto most = static_cast<double>(std::max(reference.calls.size(), list.calls.size()));
  // Groups of one job can repeat each other's timing, but they run during the same capture.
  const bool is_disjoint = list.calls[0].time.start_ns > reference.calls.back().time.end_ns ||
                           reference.calls[0].time.start_ns > list.calls.back().time.end_ns;
  const bool is_proof = (is_one_group || is_disjoint) && moved.agreeing >= kFewestPairsForOffset &&
                        static_cast<double>(moved.agreeing) / most >= kShareForOtherClock;
  return is_proof ? moved : pairing;
}

void adopt(MatchState& state, CallList& list, Pairing pairing) {
  if (pairing.is_by_time) {
    state.note("matched_by_time",
               "the ranks' calls differ in number or order, as when events are lost, so some "
               "were matched by when they ended",
               static_cast<std::int64_t>(pairing.agreeing));
  }
  list.places = std::move(pairing.places);
}

/// Makes a collective of the calls at each place, one from each list, that fit the first there.
void add_collectives(MatchState& state, const Peers& peers) {
  struct Place {
    const TimedCall* first = nullptr;
    const CallList* latest = nullptr;
    std::vector<CallRef> calls;
  };
  std::map<std::int64_t, Place> places;
  for (const CallList& list : peers) {
    for (std::size_t at = 0; at < list.calls.size(); ++at) {
      if (list.places[at] == kUnpaired) continue;
      Place& place = places.try_emplace(list.places[at], Place{&list.calls[at]}).first->second;
      if (place.latest == &list || !place.first->fits(list.calls[at])) continue;
      place.latest = &list;
      place.calls.push_back(list.refs[at]);
    }
  }
  for (auto& entry : places) {
    if (entry.second.calls.size() > 1) add_collective(state, std::move(entry.second.calls));
  }
}

void match_known_peers(MatchState& state, Peers& peers, bool are_exchanges) {
  const auto is_numbered = [&](const CallList& list) {
    return std::ranges::all_of(list.refs, [&](CallRef ref) {
      return state.call(ref).sequence && !traits(state.call(ref).op).is_message;
    });
  };
  if (are_exchanges || std::ranges::all_of(peers, is_numbered)) {
    for (CallList& list : peers) {
      for (std::size_t at = 0; at < list.refs.size(); ++at)
        list.places[at] = *state.call(list.refs[at]).sequence;
      // weft numbers messages on each rank alone. They are in step if all agree, as in a ring.
      if (are_exchanges && list.places != peers[0].places) return;
    }
  } else {
    std::iter_swap(peers.begin(),
                   std::ranges::max_element(peers, {}, [](auto& one) { return one.refs.size(); }));
    for (std::size_t at = 1; at < peers.size(); ++at)
      adopt(state, peers[at], pair_lists(state, peers[0], peers[at], true));
  }
  add_collectives(state, peers);
}

/// Moves the list to the group that bears out most of its pairs, if that is `share` of them, or
/// else to a new one.
void place_stream(MatchState& state, CallList list, std::vector<Peers>& groups, double share) {
  Peers* home = nullptr;
  Pairing best;
  std::size_t tried = 0;
  for (auto peers = groups.rbegin(); peers != groups.rend() && tried < kGroupsTried; ++peers) {
    // Lists come by rank, so one of this rank would be the last, or else the reference.
    if (peers->back().rank_index() == list.rank_index() ||
        peers->front().rank_index() == list.rank_index()) {
      continue;
    }
    ++tried;
    Pairing pairing = pair_lists(state, peers->front(), list, false);
    if (pairing.agreeing <= best.agreeing ||
        static_cast<double>(pairing.agreeing) < share * static_cast<double>(pairing.possible)) {
      continue;
    }
    best = std::move(pairing);
    home = &*peers;
    if (best.agreeing == list.calls.size()) break;
  }
  if (home != nullptr) adopt(state, list, std::move(best));
  (home != nullptr ? *home : groups.emplace_back()).push_back(std::move(list));
}

/// Whether most calls of two peers leave a barrier together.
bool leave_together(const CallList& a, const CallList& b) {
  std::map<std::int64_t, std::int64_t> ends;
  for (std::size_t at = 0; at < a.calls.size(); ++at) ends[a.places[at]] = a.calls[at].time.end_ns;
  std::int64_t votes = 0;
  for (std::size_t at = 0; at < b.calls.size(); ++at) {
    const auto end = ends.find(b.places[at]);
    if (b.places[at] == kUnpaired || end == ends.end()) continue;
    votes += std::abs(end->second - b.calls[at].time.end_ns) <= kBarrierExitNs ? 1 : -1;
  }
  return votes > 0;
}

std::vector<int> members_of(const MatchState& state, const Peers& peers) {
  std::set<int> members;
  for (const CallList& list : peers) members.insert(state.rank_number(list.rank_index()));
  return {members.begin(), members.end()};
}

/// Groups that run in step end nearly together. But the members of one leave a custom all-reduce
/// closer still, and are a group that the trace lists.
std::vector<Peers> split_by_listed_groups(const MatchState& state, Peers peers) {
  const std::uint32_t index = peers[0].rank_index();
  const Call& call = state.call(peers[0].refs[0]);
  std::vector<Peers> parts;
  if (call.op == Op::kAllReduce && has_subgroups(state, index) &&
      !state.views.roles()[call.label].is(Tag::kCclKernel)) {
    for (const CallList& list : peers) {
      const auto home = std::ranges::find_if(parts, [&](const Peers& part) {
        return share_clock(state, part[0], list) && leave_together(part[0], list);
      });
      (home == parts.end() ? parts.emplace_back() : *home).push_back(list);
    }
  }
  const auto is_listed = [&](const Peers& part) {
    const std::vector<int> members = members_of(state, part);
    return part.size() > 1 &&
           std::ranges::any_of(state.listed_groups[part[0].rank_index()], [&](auto id) {
             return std::ranges::is_permutation(state.groups[id].ranks, members);
           });
  };
  if (parts.empty() || !std::ranges::all_of(parts, is_listed)) parts = {std::move(peers)};
  return parts;
}

/// The groups made so far, by their members' rank indices and streams.
using StreamGroups =
    std::map<std::multiset<std::pair<std::uint32_t, model::TrackId>>, std::uint32_t>;

void name_group(MatchState& state, const Peers& peers, StreamGroups& named) {
  StreamGroups::key_type streams;
  for (const CallList& list : peers)
    streams.emplace(list.rank_index(), state.hint(list.refs[0]).track);
  const auto [known, is_new] = named.try_emplace(streams, state.groups.size());
  for (const CallList& list : peers) {
    for (const CallRef ref : list.refs) state.call(ref).group = known->second;
    state.note("groups_from_streams",
               "the trace names no process group: streams whose calls end together were taken "
               "as one",
               std::ssize(list.refs));
  }
  if (!is_new) return;
  ProcessGroup group{.name = fmt::format("inferred {}", named.size()),
                     .size = state.hint(peers[0].refs[0]).group_size,
                     .is_inferred = true};
  const std::vector<int> members = members_of(state, peers);
  if (group.size ? group.size == std::ssize(members) : state.has_all_ranks()) {
    group.ranks = members;
    group.size = static_cast<int>(members.size());
  }
  state.groups.push_back(std::move(group));
}

/// Streams whose calls keep ending together serve one group.
void match_streams(MatchState& state, std::vector<CallList>& lists, StreamGroups& named) {
  std::vector<Peers> sure;
  for (CallList& list : lists) place_stream(state, std::move(list), sure, kShareToFormGroup);
  std::vector<Peers> groups;
  for (Peers& peers : sure) {
    if (peers.size() > 1) groups.push_back(std::exchange(peers, {}));
  }
  for (Peers& lone : sure) {
    if (!lone.empty()) place_stream(state, std::move(lone[0]), groups, kShareToJoinGroup);
  }
  for (Peers& peers : groups) {
    for (const Peers& part : split_by_listed_groups(state, std::move(peers))) {
      if (part.size() > 1) name_group(state, part, named);
      add_collectives(state, part);
    }
  }
}

/// `batches` are of one group. Those that end together, on different ranks, are one exchange.
void match_batches(MatchState& state, std::vector<CallRef> batches) {
  std::ranges::stable_sort(batches, {},
                           [&](CallRef ref) { return state.aligned_time(ref).end_ns; });
  const auto error_ns = [&](CallRef ref) {
    return state.ranks[ref.rank_index].clock_error_ns.value_or(0);
  };
  for (auto first = batches.begin(); first != batches.end();) {
    const Interval time = state.aligned_time(*first);
    std::set<std::uint32_t> ranks = {first->rank_index};
    const auto last = std::find_if(first + 1, batches.end(), [&](CallRef ref) {
      const std::int64_t slack_ns = error_ns(*first) + error_ns(ref);
      return state.aligned_time(ref).start_ns > time.end_ns + slack_ns ||
             !end_together(time, state.aligned_time(ref), slack_ns) ||
             !ranks.insert(ref.rank_index).second;
    });
    if (last - first > 1) {
      add_collective(state, {first, last});
      state.note("messages_by_time",
                 "some messages name no peer, so those that end together were taken as one "
                 "exchange",
                 last - first);
    }
    first = last;
  }
}

}  // namespace

void match_in_order(MatchState& state) {
  std::map<Scope, Peers> scopes;
  for (std::uint32_t index = 0; index < state.ranks.size(); ++index)
    add_lists_of_rank(state, index, scopes);
  StreamGroups named;
  for (auto& [scope, lists] : scopes) {
    if (scope.kind == Scope::kUnknown) {
      match_streams(state, lists, named);
    } else {
      match_known_peers(state, lists, scope.kind == Scope::kExchange);
    }
  }
}

void match_by_time(MatchState& state) {
  const auto for_each_unmatched = [&](auto visit) {
    for (std::uint32_t index = 0; index < state.hints.size(); ++index) {
      for (std::uint32_t call = 0; call < state.hints[index].size(); ++call) {
        if (state.call({index, call}).collective == kNoIndex) visit(CallRef{index, call});
      }
    }
  };
  std::map<std::pair<int, std::uint32_t>, std::vector<CallRef>> batches;
  for_each_unmatched([&](CallRef ref) {
    const Call& call = state.call(ref);
    if (traits(call.op).is_message && call.op != Op::kPeerCopy)
      batches[{state.job(ref.rank_index), call.group}].push_back(ref);
  });
  for (auto& entry : batches) match_batches(state, std::move(entry.second));
  for_each_unmatched([&](CallRef ref) { add_collective(state, {ref}); });
}

}  // namespace weft::analysis
