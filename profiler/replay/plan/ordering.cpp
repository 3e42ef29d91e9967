// Plays the job with every call blocking. Only when all ranks are stuck do they go on past calls
// that were asynchronous; if none can, the job deadlocks. Operations finish in one order for all
// ranks, so ranks that issue them in that order can never wait for each other in a circle.

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "profiler/replay/plan/stages.h"

namespace weft::replay {
namespace {

/// Bounds the buffers in flight where a trace shows no waits.
constexpr std::uint32_t kMostUnawaitedCalls = 16;
constexpr std::uint32_t kNeverAwaited = std::numeric_limits<std::uint32_t>::max();

std::uint32_t latest_wait(const Call& call) {
  return call.wait_before == kUnknownWait ? kNeverAwaited : call.wait_before;
}

struct PlayedRank {
  std::vector<std::uint32_t> operations;  // For each call.
  std::vector<bool> was_passed;           // The rank went on before the call finished.
  std::vector<std::uint32_t> finished;    // Its calls, in that order.
  std::uint32_t next = 0;
  std::optional<std::uint32_t> blocking;
  std::set<std::pair<std::uint32_t, std::uint32_t>> passed;  // Unfinished: their wait, and call.

  std::optional<std::uint32_t> awaited() const {
    if (!passed.empty() && (passed.begin()->first <= next || next == operations.size()))
      return passed.begin()->second;
    return blocking;
  }
};

class JobPlay {
 public:
  JobPlay(const Draft& draft, const Matching& matching)
      : draft_(draft),
        plan_(draft.plan()),
        matching_(matching),
        ranks_(plan_.ranks.size()),
        arrived_(matching.size()) {
    for (int rank = 0; rank < draft.size(); ++rank) {
      ranks_[rank].operations.resize(plan_.ranks[rank].size());
      ranks_[rank].was_passed.resize(plan_.ranks[rank].size());
      runnable_.push_back(rank);
    }
    for (std::uint32_t operation = 0; operation < matching.size(); ++operation) {
      for (const Participant one : matching.operation(operation))
        ranks_[one.rank].operations[one.call] = operation;
    }
  }

  std::vector<PlayedRank> play() && {
    do {
      while (!runnable_.empty()) {
        const int rank = runnable_.back();
        runnable_.pop_back();
        while (!ranks_[rank].awaited() && ranks_[rank].next < ranks_[rank].operations.size())
          issue(rank);
      }
    } while (pass_asynchronous_calls());
    for (int rank = 0; rank < draft_.size(); ++rank) {
      if (ranks_[rank].awaited()) refuse_deadlock(rank);
    }
    return std::move(ranks_);
  }

 private:
  void issue(int rank) {
    ranks_[rank].blocking = ranks_[rank].next;
    const std::uint32_t operation = ranks_[rank].operations[ranks_[rank].next++];
    if (++arrived_[operation] < matching_.operation(operation).size()) return;
    for (const Participant one : matching_.operation(operation)) {
      PlayedRank& played = ranks_[one.rank];
      played.finished.push_back(one.call);
      if (played.blocking == one.call) played.blocking.reset();
      played.passed.erase({latest_wait(plan_.ranks[one.rank][one.call]), one.call});
      if (one.rank != rank) runnable_.push_back(one.rank);
    }
  }

  bool pass_asynchronous_calls() {
    for (int rank = 0; rank < draft_.size(); ++rank) {
      PlayedRank& played = ranks_[rank];
      if (!played.blocking) continue;
      const std::uint32_t wait = latest_wait(plan_.ranks[rank][*played.blocking]);
      if (wait <= played.next || played.next == played.operations.size()) continue;
      played.was_passed[*played.blocking] = true;
      played.passed.emplace(wait, *played.blocking);
      played.blocking.reset();
      runnable_.push_back(rank);
    }
    return !runnable_.empty();
  }

  /// The first participant that has not reached the call in which `rank` is stuck.
  int absentee(int rank) const {
    const auto participants =
        matching_.operation(ranks_[rank].operations[ranks_[rank].awaited().value_or(0)]);
    return std::find_if(participants.begin(), participants.end(),
                        [&](Participant one) { return one.call >= ranks_[one.rank].next; })
        ->rank;
  }

  [[noreturn]] void refuse_deadlock(int rank) const {
    constexpr std::size_t kRanksNamed = 4;
    std::set<int> seen;
    while (seen.insert(rank).second) rank = absentee(rank);
    std::string circle;
    for (seen.clear(); seen.insert(rank).second; rank = absentee(rank)) {
      if (seen.size() > kRanksNamed) {
        circle += "; and so on, in a circle";
        break;
      }
      const std::uint32_t call = ranks_[rank].awaited().value_or(0);
      circle += fmt::format("{}rank {} waits for rank {} in call {}, {}",
                            circle.empty() ? "" : "; ", rank, absentee(rank), call,
                            call_words(plan_, plan_.signature(plan_.ranks[rank][call])));
    }
    draft_.refuse(
        fmt::format("this order would deadlock: {}. Make these calls in one order on all ranks, or "
                    "make them asynchronous.",
                    circle));
  }

  const Draft& draft_;
  const Plan& plan_;
  const Matching& matching_;
  std::vector<PlayedRank> ranks_;
  std::vector<std::uint32_t> arrived_;  // By operation.
  std::vector<int> runnable_;
};

/// Where the batch that begins at played.finished[first] ends: it holds the messages of one group
/// that were all in flight together.
std::uint32_t end_of_batch(const Plan& plan, const std::vector<Call>& calls,
                           const PlayedRank& played, std::uint32_t first) {
  const std::vector<std::uint32_t>& order = played.finished;
  const Signature& leader = plan.signature(calls[order[first]]);
  std::uint32_t last_issued = order[first];
  std::uint32_t first_wait = kNeverAwaited;  // Of those issued before that one.
  std::uint32_t end = first + 1;
  for (; is_message(leader.op) && end < order.size(); ++end) {
    const Signature& next = plan.signature(calls[order[end]]);
    if (!is_message(next.op) || next.group != leader.group) break;
    const std::uint32_t earlier = std::min(last_issued, order[end]);
    if (!played.was_passed[earlier] && !calls[earlier].is_async) break;
    if (calls[earlier].wait_before == kUnknownWait && end - first >= kMostUnawaitedCalls) break;
    last_issued = std::max(last_issued, order[end]);
    first_wait = std::min(first_wait, latest_wait(calls[earlier]));
    if (first_wait <= last_issued) break;
  }
  return end;
}

/// Where the trace shows no wait: before the next blocking call or step.
std::uint32_t assumed_wait(const std::vector<Call>& calls, std::uint32_t index) {
  std::uint32_t wait = index + 1;
  while (wait < calls.size() && wait - index < kMostUnawaitedCalls && calls[wait].is_async &&
         calls[wait].step == calls[index].step)
    ++wait;
  return wait;
}

void reorder_rank(Draft& draft, int rank, PlayedRank& played) {
  std::vector<Call>& calls = draft.plan().ranks[rank];
  std::vector<std::uint32_t>& order = played.finished;
  std::vector<Call> ordered;
  ordered.reserve(calls.size());
  for (std::uint32_t first = 0, end = 0; first < order.size(); first = end) {
    end = end_of_batch(draft.plan(), calls, played, first);
    std::sort(order.begin() + first, order.begin() + end);
    std::uint32_t wait = kNeverAwaited;
    bool is_async = true;
    for (std::uint32_t at = first; at < end; ++at) {
      const Call& call = calls[order[at]];
      const bool is_assumed = call.is_async && call.wait_before == kUnknownWait;
      if (is_assumed)
        draft.assume("assumed_waits",
                     "the trace shows no wait for some asynchronous calls, which are awaited "
                     "before the next blocking call");
      if (order[at] < first)
        draft.assume("postponed",
                     "some asynchronous calls are issued later than in the job, since their peers "
                     "reach them later");
      wait = std::min(wait, is_assumed ? assumed_wait(calls, order[at]) : call.wait_before);
      is_async = is_async && call.is_async;
    }
    for (std::uint32_t at = first; at < end; ++at) {
      Call call = calls[order[at]];
      call.is_async = is_async;
      call.wait_before = is_async ? std::max(wait, end) : end;
      call.joins_next = at + 1 < end;
      ordered.push_back(call);
    }
  }
  calls = std::move(ordered);
}

}  // namespace

void order_calls(Draft& draft, const Matching& matching) {
  std::vector<PlayedRank> ranks = JobPlay(draft, matching).play();
  for (int rank = 0; rank < draft.size(); ++rank) reorder_rank(draft, rank, ranks[rank]);
}

}  // namespace weft::replay
