#include "profiler/analysis/hang/diagnose.h"

#include <algorithm>
#include <deque>
#include <set>

#include "profiler/analysis/hang/sentences.h"

namespace weft::hang {
namespace {

/// Of each rank's calls, so many are kept from before the one that it is stuck in, and from it on.
constexpr std::uint32_t kCallsShownEachSide = 4;

/// Nobody waits for anybody: every open call has finished on another member. A dump that is taken
/// without a synchronisation looks so.
bool is_only_finishing(const StoppedJob& job, const WaitGraph& graph) {
  return job.mismatches().empty() &&
         std::ranges::none_of(job.evidence().dumps, &calls::Dump::has_timed_out) &&
         std::ranges::all_of(graph.calls(), [&](const OpenCall& call) {
           return !call.finished.empty() && call.absent.empty() &&
                  std::ranges::all_of(call.finished, [&](int rank) {
                    return graph.standing(rank).reached.empty();
                  });
         });
}

class Diagnoser {
 public:
  explicit Diagnoser(calls::Evidence evidence) : job_(std::move(evidence)), graph_(job_) {}

  Diagnosis run() && {
    describe_job();
    std::vector<Blame> blames;
    if (!is_only_finishing(job_, graph_)) blames = find_blame(job_, graph_);
    if (blames.empty()) {
      if (!graph_.calls().empty()) {
        model::add_warning(result_.warnings, "still_running",
                           "some calls had yet to finish, but no rank was held up. If the job then "
                           "hung, dump it again");
      }
      return std::move(result_);
    }
    std::ranges::stable_sort(
        blames, {}, [](const Blame& one) { return std::pair(one.certainty, one.ranks[0]); });
    for (int rank = 0; rank < job_.rank_count(); ++rank) {
      if (!graph_.standing(rank).reached.empty()) result_.ranks[rank].role = Role::kWaiting;
    }
    for (const Blame& blame : blames) add_fault(blame);
    for (const calls::Dump& dump : job_.evidence().dumps) list_calls(dump);
    list_missing_calls();
    list_waits();
    return std::move(result_);
  }

 private:
  void describe_job() {
    const calls::Evidence& evidence = job_.evidence();
    result_ = {
        .name = evidence.name, .is_from_log = evidence.is_from_log, .warnings = evidence.warnings};
    for (const calls::DumpedGroup& group : evidence.groups) {
      result_.groups.push_back({group.name, group.description, group.members});
      std::ranges::sort(result_.groups.back().ranks);
    }
    std::vector<int> silent;
    for (int rank = 0; rank < job_.rank_count(); ++rank) {
      const calls::Dump* dump = job_.dump(rank);
      result_.ranks.push_back(
          {rank, dump != nullptr ? Role::kIdle : Role::kUnknown, dump != nullptr});
      if (dump == nullptr) silent.push_back(rank);
      if (dump != nullptr) result_.call_count += std::ssize(dump->entries);
    }
    if (!silent.empty() && !evidence.is_from_log)
      model::add_warning(result_.warnings, "missing_ranks",
                         "there is no dump of " + ranks_phrase(silent));
  }

  void add_fault(const Blame& blame) {
    result_.faults.push_back(fault_of(job_, result_.groups, blame));
    const Role role = blame.certainty == Certainty::kTie ? Role::kSuspect : Role::kCulprit;
    const calls::Entry& call = job_.entry(blame.call);
    for (const int rank : blame.ranks) {
      result_.ranks[rank].role = std::min(result_.ranks[rank].role, role);
      if (!blame.is_mismatch()) continue;
      if (call.is_message) {
        differing_.emplace(rank,
                           rank == blame.call.rank ? blame.call.index : blame.own.value().index);
      } else if (const auto own = job_.find(*job_.member(call.group, rank), call.number)) {
        differing_.emplace(rank, own->index);
      }
    }
  }

  void list_calls(const calls::Dump& dump) {
    const Standing& standing = graph_.standing(dump.rank);
    const auto size = static_cast<std::uint32_t>(dump.entries.size());
    const std::uint32_t middle = standing.stuck_in.value_or(size);
    std::set<std::uint32_t> shown;
    for (std::uint32_t index = middle - std::min(middle, kCallsShownEachSide);
         index < std::min(size, middle + kCallsShownEachSide); ++index)
      shown.insert(index);
    for (const Standing::Reached& one : standing.reached) shown.insert(one.entry);
    for (auto at = differing_.lower_bound({dump.rank, 0});
         at != differing_.end() && at->first == dump.rank; ++at)
      shown.insert(at->second);
    for (const std::uint32_t index : shown) {
      const CallId id{dump.rank, index};
      Call call = call_of(job_, id);
      call.state = differing_.contains({dump.rank, index}) ? CallState::kDiffers
                   : job_.is_finished(id)                  ? CallState::kFinished
                   : graph_.reached(id) != nullptr         ? CallState::kWaiting
                                                           : CallState::kQueued;
      result_.ranks[dump.rank].calls.push_back(std::move(call));
    }
  }

  void list_missing_calls() {
    for (const OpenCall& open : graph_.calls()) {
      Call call = known_call_of(job_, open.inside[0]);
      call.state = CallState::kMissing;
      if (call.peer)
        call = {
            call.group, 0, call.sends() ? "recv" : "send", open.inside[0].rank, call.tensors, "",
            call.state};
      for (const int rank : open.lack == OpenCall::Lack::kSilent ? open.silent : open.absent)
        result_.ranks[rank].calls.push_back(call);
    }
  }

  bool is_blamed(int rank) const { return result_.ranks[rank].role <= Role::kSuspect; }

  /// A call in which ranks disagree, or that all made, is held up by those in it that are.
  std::vector<int> awaited_in(const OpenCall& call, const std::vector<int>& waiting) const {
    const bool lacks_others =
        call.lack == OpenCall::Lack::kMembers || call.lack == OpenCall::Lack::kSilent;
    if (lacks_others) return call.awaited;
    std::vector<int> awaited;
    for (const int rank : ranks_of(call.inside)) {
      if (!std::ranges::binary_search(waiting, rank)) awaited.push_back(rank);
    }
    std::ranges::copy_if(call.finished, std::back_inserter(awaited),
                         [&](int rank) { return is_blamed(rank); });
    if (awaited.empty() && call.lack == OpenCall::Lack::kUnnamed && !is_blamed(waiting[0]))
      return result_.faults[0].culprits;
    std::ranges::sort(awaited);
    return awaited;
  }

  /// Returns the ranks of the call that had no wait yet, and now have this one.
  std::vector<int> add_wait(const OpenCall& call, int distance, bool of_blamed) {
    Wait wait{.distance = distance};
    for (const CallId id : call.inside) {
      if (has_wait_[id.rank] || is_blamed(id.rank) != of_blamed) continue;
      if (wait.ranks.empty()) wait.call = known_call_of(job_, id);
      wait.ranks.push_back(id.rank);
      has_wait_[id.rank] = true;
    }
    if (wait.ranks.empty()) return {};
    wait.call.state = CallState::kWaiting;
    wait.awaited = awaited_in(call, wait.ranks);
    return result_.waits.emplace_back(std::move(wait)).ranks;
  }

  /// Breadth first from the blamed ranks, so that each rank gets its shortest way to one.
  void list_waits() {
    has_wait_.resize(job_.rank_count());
    std::vector<bool> is_seen(graph_.calls().size());
    std::deque<std::pair<int, int>> ranks;
    for (int rank = 0; rank < job_.rank_count(); ++rank) {
      if (!is_blamed(rank)) continue;
      ranks.emplace_back(rank, 0);
      const std::vector<Standing::Reached>& reached = graph_.standing(rank).reached;
      if (!reached.empty() && !has_wait_[rank])
        add_wait(graph_.calls()[reached.back().call], 0, true);
    }
    int furthest = 0;
    for (; !ranks.empty(); ranks.pop_front()) {
      const auto [rank, distance] = ranks.front();
      std::vector<std::uint32_t> held = graph_.awaiting(rank);
      for (const Standing::Reached& one : graph_.standing(rank).reached) {
        if (graph_.calls()[one.call].lack == OpenCall::Lack::kAgreement) held.push_back(one.call);
      }
      for (const std::uint32_t call : held) {
        if (is_seen[call]) continue;
        is_seen[call] = true;
        for (const int next : add_wait(graph_.calls()[call], distance + 1, false))
          ranks.emplace_back(next, distance + 1);
      }
      furthest = distance;
    }
    // Their waits end at a rank without evidence.
    for (const OpenCall& call : graph_.calls()) add_wait(call, furthest + 1, false);
  }

  StoppedJob job_;
  WaitGraph graph_;
  Diagnosis result_;
  std::set<std::pair<int, std::uint32_t>> differing_;
  std::vector<bool> has_wait_;
};

}  // namespace

Diagnosis diagnose(calls::Evidence evidence) { return Diagnoser(std::move(evidence)).run(); }

}  // namespace weft::hang
