#include "profiler/analysis/hang/wait_graph.h"

#include <algorithm>
#include <set>

namespace weft::hang {
namespace {

using Edges = std::vector<std::vector<std::uint32_t>>;

/// Each node's strongly connected component, by Tarjan's algorithm, with a stack of its own.
std::vector<std::uint32_t> components_of(const Edges& edges) {
  constexpr std::uint32_t kNone = calls::kNoIndex;
  std::vector<std::uint32_t> component(edges.size(), kNone);
  std::vector<std::uint32_t> order(edges.size(), kNone);
  std::vector<std::uint32_t> lowest(edges.size());
  std::vector<std::uint32_t> unassigned;
  std::vector<std::pair<std::uint32_t, std::size_t>> path;  // With the next edge to follow.
  std::uint32_t entered = 0;
  const auto enter = [&](std::uint32_t node) {
    order[node] = lowest[node] = entered++;
    unassigned.push_back(node);
    path.emplace_back(node, 0);
  };
  for (std::uint32_t start = 0; start < edges.size(); ++start) {
    if (order[start] == kNone) enter(start);
    while (!path.empty()) {
      const std::uint32_t node = path.back().first;
      if (path.back().second < edges[node].size()) {
        const std::uint32_t next = edges[node][path.back().second++];
        if (order[next] == kNone) {
          enter(next);
        } else if (component[next] == kNone) {
          lowest[node] = std::min(lowest[node], order[next]);
        }
        continue;
      }
      path.pop_back();
      if (!path.empty())
        lowest[path.back().first] = std::min(lowest[path.back().first], lowest[node]);
      while (lowest[node] == order[node] && component[node] == kNone) {
        component[unassigned.back()] = node;
        unassigned.pop_back();
      }
    }
  }
  return component;
}

/// For each node its component, or kNoIndex if an edge leaves that.
std::vector<std::uint32_t> closed_components(const Edges& edges) {
  std::vector<std::uint32_t> component = components_of(edges);
  std::vector<bool> has_exit(edges.size());
  for (std::uint32_t node = 0; node < edges.size(); ++node) {
    for (const std::uint32_t next : edges[node]) {
      if (component[next] != component[node]) has_exit[component[node]] = true;
    }
  }
  for (std::uint32_t& own : component) own = has_exit[own] ? calls::kNoIndex : own;
  return component;
}

}  // namespace

std::vector<int> ranks_of(const std::vector<CallId>& ids) {
  std::set<int> ranks;
  for (const CallId id : ids) ranks.insert(id.rank);
  return {ranks.begin(), ranks.end()};
}

WaitGraph::WaitGraph(const StoppedJob& job)
    : job_(job), standings_(job.rank_count()), awaiting_(job.rank_count()) {
  for (const calls::Dump& dump : job.evidence().dumps) find_standing(dump);
  std::set<Key> mismatched;
  for (const Mismatch& mismatch : job.mismatches())
    mismatched.insert(key_of(mismatch.differing[0]));
  for (std::uint32_t index = 0; index < calls_.size(); ++index) {
    OpenCall& call = calls_[index];
    sort_members(call);
    find_lack(call, mismatched.contains(key_of(call.inside[0])));
    for (const int rank : call.awaited) awaiting_[rank].push_back(index);
    if (call.lack == OpenCall::Lack::kNothing && call.inside.size() > 1) mark_as_blocking(call);
  }
}

/// A message that both ends have got to should have finished, whatever either did next.
void WaitGraph::mark_as_blocking(const OpenCall& call) {
  if (std::ranges::any_of(call.inside, [&](CallId id) { return is_in_batch(id); })) return;
  for (const CallId id : call.inside)
    std::ranges::find(standings_[id.rank].reached, id.index, &Standing::Reached::entry)->is_posted =
        false;
}

WaitGraph::Key WaitGraph::key_of(CallId id) const {
  const calls::Entry& entry = job_.entry(id);
  if (!entry.is_message) return {entry.group, entry.number, 0, 0};
  const bool sends = job_.signature(id).arguments.op == model::Op::kSend;
  return {entry.group, 0, sends ? id.rank : job_.peer(id), sends ? job_.peer(id) : id.rank};
}

const OpenCall* WaitGraph::reached(CallId id) const {
  const std::vector<Standing::Reached>& own = standings_[id.rank].reached;
  const auto found = std::ranges::find(own, id.index, &Standing::Reached::entry);
  return found == own.end() ? nullptr : &calls_[found->call];
}

void WaitGraph::find_standing(const calls::Dump& dump) {
  const std::vector<calls::Entry>& entries = dump.entries;
  std::size_t front = entries.size();
  while (front > 0 && entries[front - 1].state != calls::EntryState::kFinished) {
    if (entries[--front].follows_gap) break;
  }
  Standing& standing = standings_[dump.rank];
  // Of a group's collectives, or of the messages to one peer, only the oldest can be running.
  std::map<Key, std::uint32_t> oldest;
  for (std::uint32_t index = 0; index < entries.size(); ++index) {
    const calls::Entry& entry = entries[index];
    if (entry.state == calls::EntryState::kFinished) continue;
    const bool is_in_front_batch =
        index == front ||
        (index > front && entry.is_message && entries[front].is_message &&
         entry.group == entries[front].group && entry.number == entries[front].number);
    if (index > front && !is_in_front_batch && entry.state != calls::EntryState::kStarted) continue;
    const Key key = key_of({dump.rank, index});
    Key series = key;
    get<1>(series) = 0;
    const auto [first, is_first] = oldest.try_emplace(series, index);
    if (index == front) standing.stuck_in = first->second;
    if (!is_first) continue;
    const auto [place, is_new] = places_.try_emplace(key, calls_.size());
    if (is_new) calls_.emplace_back();
    calls_[place->second].inside.push_back({dump.rank, index});
    standing.reached.push_back({index, place->second, entry.is_message && index < front});
  }
  const auto stuck =
      std::ranges::find(standing.reached, standing.stuck_in, &Standing::Reached::entry);
  if (stuck == standing.reached.end()) return;
  stuck->is_posted = false;
  std::iter_swap(stuck, standing.reached.end() - 1);
}

bool WaitGraph::is_in_batch(CallId id) const {
  const std::vector<calls::Entry>& entries = job_.dump(id.rank)->entries;
  const calls::Entry& own = entries[id.index];
  const auto is_with = [&](std::size_t index) {
    return index < entries.size() && entries[index].is_message &&
           entries[index].group == own.group && entries[index].number == own.number;
  };
  return own.is_message && (is_with(id.index - std::size_t{1}) || is_with(id.index + 1));
}

/// The two ends of a message have no number in common. Dumps that hold every call show its turn.
void WaitGraph::sort_peer(OpenCall& call, int peer) const {
  const CallId own = call.inside[0];
  const auto halves_of = [&](int rank) {
    std::vector<std::uint32_t> halves;
    const std::vector<calls::Entry>& entries = job_.dump(rank)->entries;
    for (std::uint32_t index = 0; index < entries.size(); ++index) {
      if (entries[index].is_message && key_of({rank, index}) == key_of(own))
        halves.push_back(index);
    }
    return halves;
  };
  const std::vector<std::uint32_t> theirs = halves_of(peer);
  const auto is_open = [&](std::uint32_t index) { return !job_.is_finished({peer, index}); };
  auto half = std::ranges::find_if(theirs, is_open);
  if (job_.dump(own.rank)->is_complete && job_.dump(peer)->is_complete) {
    const std::vector<std::uint32_t> ours = halves_of(own.rank);
    half = std::ranges::next(theirs.begin(), std::ranges::find(ours, own.index) - ours.begin(),
                             theirs.end());
  } else if (is_in_batch(own) && half == theirs.end() && !theirs.empty() &&
             job_.entry({peer, theirs.back()}).number == job_.entry(own).number) {
    --half;  // Ranks that exchange in step count their batches alike.
  }
  (half == theirs.end() ? call.absent
   : is_open(*half)     ? call.behind
                        : call.finished)
      .push_back(peer);
}

/// Counters name only a member's oldest and newest unfinished call, and not those between.
bool WaitGraph::is_stuck_before(const Member& member, std::int64_t number) const {
  const auto later = std::ranges::partition_point(member.entries, [&](std::uint32_t index) {
    return job_.entry({member.rank, index}).number < number;
  });
  return later != member.entries.begin() && !job_.is_finished({member.rank, later[-1]});
}

void WaitGraph::sort_members(OpenCall& call) const {
  const CallId first = call.inside[0];
  const calls::Entry& entry = job_.entry(first);
  if (entry.is_message) {
    if (call.inside.size() > 1) return;
    const int peer = job_.peer(first);
    if (job_.dump(peer) == nullptr) return call.silent.push_back(peer);
    return sort_peer(call, peer);
  }
  for (const Member& member : job_.members(entry.group)) {
    const std::optional<CallId> own = job_.find(member, entry.number);
    if (member.last_made < entry.number) {
      call.absent.push_back(member.rank);
    } else if (own ? job_.is_finished(*own) : !is_stuck_before(member, entry.number)) {
      call.finished.push_back(member.rank);
    } else if (!own || reached(*own) == nullptr) {
      call.behind.push_back(member.rank);
    }
  }
  for (const int rank : job_.group(first).members) {
    if (job_.dump(rank) == nullptr) call.silent.push_back(rank);
  }
  std::ranges::sort(call.silent);
}

/// A member that dies can leave a call finished on some ranks only, but not the next one too.
bool WaitGraph::is_far_behind(const OpenCall& call) const {
  const calls::Entry& entry = job_.entry(call.inside[0]);
  return std::ranges::any_of(call.finished, [&](int rank) {
    const Member& member = *job_.member(entry.group, rank);
    const std::optional<CallId> next = job_.find(member, entry.number + 1);
    return member.last_made > entry.number && (!next || job_.is_finished(*next));
  });
}

void WaitGraph::find_lack(OpenCall& call, bool has_mismatch) const {
  using enum OpenCall::Lack;
  const auto lacks = [&](OpenCall::Lack lack, std::vector<int> awaited) {
    call.lack = lack;
    call.awaited = std::move(awaited);
  };
  std::vector<int> late;
  std::ranges::merge(call.absent, call.behind, std::back_inserter(late));
  if (!late.empty()) return lacks(kMembers, std::move(late));
  // A batch stays unfinished while some of its messages are through.
  const bool may_be_through =
      std::ranges::any_of(call.inside, [&](CallId id) { return is_in_batch(id); });
  if (has_mismatch && !may_be_through) return lacks(kAgreement, {});
  for (const CallId id : call.inside) {
    if (job_.entry(id).state != calls::EntryState::kStarted) late.push_back(id.rank);
  }
  if (!late.empty() && late.size() < call.inside.size() && !job_.dump(late[0])->is_on_host)
    return lacks(kGpus, std::move(late));
  const calls::Arguments& arguments = job_.signature(call.inside[0]).arguments;
  const bool are_others_past = call.finished.size() >= call.inside.size() && !may_be_through &&
                               !job_.dump(call.inside[0].rank)->is_on_host &&
                               (traits(arguments.op).synchronises || !late.empty());
  if (are_others_past && (call.silent.empty() || is_far_behind(call)))
    return lacks(kGpus, ranks_of(call.inside));
  if (!call.silent.empty()) return lacks(kSilent, call.silent);
  const bool may_lack_one =
      job_.group(call.inside[0]).is_partial && !job_.entry(call.inside[0]).is_message;
  lacks(may_lack_one ? kUnnamed : kNothing, ranks_of(call.inside));
}

std::vector<Knot> WaitGraph::ends(const std::vector<bool>& explained) const {
  const auto ranks = static_cast<std::uint32_t>(standings_.size());
  const auto closed = [&](bool follows_posted) {
    Edges edges(ranks);
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      for (const Standing::Reached& one : standings_[rank].reached) {
        if (!explained[rank] && (follows_posted || !one.is_posted))
          edges[rank].push_back(ranks + one.call);
      }
    }
    for (const OpenCall& call : calls_)
      edges.emplace_back(call.awaited.begin(), call.awaited.end());
    return closed_components(edges);
  };
  const std::vector<std::uint32_t> wide = closed(true);
  const std::vector<std::uint32_t> narrow = closed(false);
  std::map<std::uint32_t, Knot> knots;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Knot> cores;
  for (std::uint32_t node = 0; node < wide.size(); ++node) {
    if (wide[node] == calls::kNoIndex ||
        (node < ranks && (awaiting_[node].empty() || explained[node])))
      continue;
    const auto join = [&](Knot& knot) {
      node < ranks ? knot.ranks.push_back(static_cast<int>(node))
                   : knot.calls.push_back(node - ranks);
    };
    join(knots[wide[node]]);
    if (narrow[node] != calls::kNoIndex) join(cores[{wide[node], narrow[node]}]);
  }
  for (auto& [components, core] : cores) {
    Knot& knot = knots[components.first];
    if (core.ranks != knot.ranks || core.calls != knot.calls) knot.cores.push_back(std::move(core));
  }
  std::vector<Knot> found;
  found.reserve(knots.size());
  for (auto& [component, knot] : knots) found.push_back(std::move(knot));
  return found;
}

}  // namespace weft::hang
