#include "profiler/analysis/hang/recorded/stop.h"

#include <algorithm>
#include <limits>

namespace weft::hang {
namespace {

constexpr std::int64_t kNeverNs = std::numeric_limits<std::int64_t>::max();

/// How far the time of a signal or of a process's end may be off: `weft record` looks every 100 ms,
/// and may itself have to wait for a core.
constexpr std::int64_t kWatchErrorNs = 250'000'000;
/// A rank waits "for long" after twice the job's own longest time between calls, within these
/// limits. A shorter wait cannot be measured, and a job's rare long pauses must not hide a hang.
constexpr std::int64_t kLeastStallNs = 2 * kWatchErrorNs;
constexpr std::int64_t kMostStallNs = 10'000'000'000;

/// A rank's very longest time does not count, since its start-up is no guide to its steps.
std::int64_t stall_limit_ns(const RecordedJob& job) {
  std::int64_t usual_ns = 0;
  for (const auto& [number, rank] : job.ranks) {
    std::int64_t longest_ns = 0;
    for (std::size_t i = 1; i < rank.calls.size(); ++i) {
      const std::int64_t gap_ns = rank.calls[i].time.start_ns - rank.calls[i - 1].time.start_ns;
      usual_ns = std::max(usual_ns, std::min(gap_ns, longest_ns));
      longest_ns = std::max(longest_ns, gap_ns);
    }
  }
  return std::clamp(2 * std::min(usual_ns, kMostStallNs), kLeastStallNs, kMostStallNs);
}

struct StopTimes {
  std::int64_t signal_ns = kNeverNs;
  std::int64_t failure_ns = kNeverNs;  ///< Of the first that the signal did not cause.
  std::int64_t last_seen_ns = 0;       ///< Of any rank. 0 if nothing watched them.
};

StopTimes find_stop_times(const RecordedJob& job) {
  StopTimes times;
  for (const auto& [number, rank] : job.ranks) {
    times.signal_ns = std::min(times.signal_ns, rank.stop_ns.value_or(kNeverNs));
    if (rank.end) times.last_seen_ns = std::max(times.last_seen_ns, rank.end->ns);
    for (const RecordedCall& call : rank.calls) {
      if (call.outcome == Outcome::kFailed)
        times.failure_ns = std::min(times.failure_ns, call.time.end_ns);
    }
  }
  if (times.failure_ns > times.signal_ns - kWatchErrorNs) times.failure_ns = kNeverNs;
  return times;
}

/// The longest that the rank is known to have waited, at `moment_ns`.
std::int64_t waited_ns(const RecordedRank& rank, std::int64_t moment_ns,
                       std::int64_t last_seen_ns) {
  // Where nothing watched, a call that stayed open is taken to have hung.
  const std::int64_t alive_ns =
      rank.end ? rank.end->ns : (last_seen_ns > 0 ? last_seen_ns : kNeverNs);
  std::int64_t longest_ns = 0;
  for (const RecordedCall& call : rank.calls) {
    // A host runs ahead of its GPU, so only its silence after the last call shows that it waits.
    const bool is_open = call.outcome == Outcome::kOpen ||
                         (call.outcome == Outcome::kQueued && &call == &rank.calls.back());
    const std::int64_t end_ns = is_open ? alive_ns : call.time.end_ns;
    if (is_open || call.outcome == Outcome::kFailed || end_ns >= moment_ns)
      longest_ns = std::max(longest_ns, std::min(end_ns, moment_ns) - call.time.start_ns);
  }
  return longest_ns;
}

void rewind_rank(RecordedRank& rank, std::int64_t moment_ns) {
  std::erase_if(rank.calls, [&](auto& call) { return call.time.start_ns > moment_ns; });
  for (RecordedCall& call : rank.calls) {
    if (call.time.end_ns >= moment_ns && call.outcome == Outcome::kFinished)
      call.outcome = Outcome::kOpen;
  }
}

/// What a rank does after its own failure is its error handler's.
void rewind_to_own_failure(RecordedRank& rank) {
  const auto failed = std::ranges::find(rank.calls, Outcome::kFailed, &RecordedCall::outcome);
  if (failed != rank.calls.end()) rewind_rank(rank, std::int64_t{failed->time.end_ns});
}

}  // namespace

JobStop rewind_to_stop(RecordedJob& job) {
  for (auto& [number, rank] : job.ranks) {
    // It was refused, as for want of a GPU, and waited for nobody.
    std::erase_if(rank.calls, [](const RecordedCall& call) {
      return call.op == model::Op::kConnect && call.outcome == Outcome::kFailed &&
             call.time.length_ns() < kLeastStallNs;
    });
  }
  const StopTimes times = find_stop_times(job);
  const std::int64_t limit_ns = stall_limit_ns(job);
  const std::int64_t moment_ns = std::min(times.signal_ns, times.failure_ns);
  const bool has_failed = times.failure_ns != kNeverNs;
  JobStop stop = {has_failed ? JobStop::Kind::kFailed : JobStop::Kind::kMoving};
  for (const auto& [number, rank] : job.ranks) {
    if (waited_ns(rank, moment_ns, times.last_seen_ns) >= limit_ns)
      stop.kind = JobStop::Kind::kStalled;
  }
  const bool is_stalled = stop.kind == JobStop::Kind::kStalled;
  for (auto& [number, rank] : job.ranks) {
    if (is_stalled) rewind_rank(rank, std::min(times.signal_ns - kWatchErrorNs, times.failure_ns));
    rewind_to_own_failure(rank);
    if (!rank.end || !rank.end->has_ended || stop.kind == JobStop::Kind::kMoving) continue;
    // The library notices a peer's end at once. Whatever stops a stalled job ends all ranks alike.
    if (is_stalled ? rank.end->ns < std::min(moment_ns, times.last_seen_ns) - limit_ns
                   : rank.end->ns - kWatchErrorNs < times.failure_ns) {
      stop.ended.insert(number);
    }
  }
  return stop;
}

}  // namespace weft::hang
