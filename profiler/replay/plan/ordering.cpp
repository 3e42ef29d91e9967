#include "profiler/replay/plan/builder.h"

namespace weft::replay {
namespace {

/// Bounds the buffers in flight where a trace shows no waits.
constexpr std::uint32_t kMostUnawaitedCalls = 16;

/// Where the batch that begins at progress.finished[first] ends: it holds the messages of one group
/// that were all in flight together.
std::uint32_t end_of_batch(const Plan& plan, const std::vector<PlannedCall>& calls,
                           const calls::Progress& progress, std::uint32_t first) {
  const std::vector<std::uint32_t>& order = progress.finished;
  const Signature& leader = plan.signature(calls[order[first]]);
  std::uint32_t last_issued = order[first];
  std::uint32_t first_wait = calls::kNoIndex;  // Of those issued before that one.
  std::uint32_t end = first + 1;
  for (; traits(leader.op).is_message && end < order.size(); ++end) {
    const Signature& next = plan.signature(calls[order[end]]);
    if (!traits(next.op).is_message || next.group != leader.group) break;
    const std::uint32_t earlier = std::min(last_issued, order[end]);
    if (!progress.was_passed[earlier] && !calls[earlier].is_async) break;
    const std::uint32_t wait = calls[earlier].wait_before;
    if (wait == kUnknownWait && end - first >= kMostUnawaitedCalls) break;
    last_issued = std::max(last_issued, order[end]);
    if (wait != kUnknownWait) first_wait = std::min(first_wait, wait);
    if (first_wait <= last_issued) break;
  }
  return end;
}

/// Where the trace shows no wait: before the next blocking call or step.
std::uint32_t assumed_wait(const std::vector<PlannedCall>& calls, std::uint32_t index) {
  std::uint32_t wait = index + 1;
  while (wait < calls.size() && wait - index < kMostUnawaitedCalls && calls[wait].is_async &&
         calls[wait].step == calls[index].step)
    ++wait;
  return wait;
}

}  // namespace

void order_calls(PlanBuilder& plan, int rank, calls::Progress progress) {
  std::vector<PlannedCall>& calls = plan.ranks[rank];
  std::vector<std::uint32_t>& order = progress.finished;
  std::vector<PlannedCall> ordered;
  ordered.reserve(calls.size());
  for (std::uint32_t first = 0, end = 0; first < order.size(); first = end) {
    end = end_of_batch(plan, calls, progress, first);
    std::sort(order.begin() + first, order.begin() + end);
    std::uint32_t wait = calls::kNoIndex;
    bool is_async = true;
    for (std::uint32_t at = first; at < end; ++at) {
      const PlannedCall& call = calls[order[at]];
      const bool is_assumed = call.is_async && call.wait_before == kUnknownWait;
      if (is_assumed)
        plan.assume("assumed_waits",
                    "the trace shows no wait for some asynchronous calls, which are awaited "
                    "before the next blocking call");
      if (order[at] < first)
        plan.assume("postponed",
                    "some asynchronous calls are issued later than in the job, since their peers "
                    "reach them later");
      wait = std::min(wait, is_assumed ? assumed_wait(calls, order[at]) : call.wait_before);
      is_async = is_async && call.is_async;
    }
    for (std::uint32_t at = first; at < end; ++at) {
      PlannedCall call = calls[order[at]];
      call.is_async = is_async;
      call.wait_before = is_async ? std::max(wait, end) : end;
      call.joins_next = at + 1 < end;
      ordered.push_back(call);
    }
  }
  calls = std::move(ordered);
}

}  // namespace weft::replay
