#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "profiler/analysis/steps/steps.h"
#include "profiler/calls/arguments.h"

/// Each rank's communication calls, and which of them are one collective. stages.h outlines
/// the method. A "rank index" is a place in run.ranks; a "rank" is the job's own number.
namespace weft::analysis {

using calls::kNoIndex;

struct ProcessGroup {
  std::string name;         ///< The trace's own, or made up where it has none.
  std::string description;  ///< "default_pg", or a framework's label. Often empty.
  std::vector<int> ranks;   ///< In group order. Empty if unknown.
  std::optional<int> size;
  bool is_inferred = false;  ///< The trace does not say that its calls used it.
};

/// As far as the trace tells them.
struct CallArguments {
  Op op = Op::kUnknown;
  std::string dtype;                  ///< "float32", ... Empty if unknown.
  std::optional<std::int64_t> bytes;  ///< nccl-tests' size: the larger of input and output.
  std::optional<std::int64_t> in_elems;
  std::optional<std::int64_t> out_elems;
  std::vector<std::int64_t> in_split_elems;  ///< Empty if even or unknown.
  std::vector<std::int64_t> out_split_elems;
  std::optional<std::int64_t> sequence;
  std::optional<int> peer;  ///< The other end, or the root, counted within the group.

  /// Of the larger of in_elems and out_elems. Empty if they or the type are unknown.
  std::optional<std::int64_t> bytes_of_elements() const;
};

/// One rank's part in a collective or a message.
struct Call : CallArguments {
  std::uint32_t group = kNoIndex;   ///< In Collectives::groups.
  std::vector<EventId> events;      ///< Its communication work, by start. Never empty.
  Interval time;                    ///< From their first start to last end, on the rank's clock.
  std::int64_t busy_ns = 0;         ///< Their union: less than `time` in a fused op.
  std::int64_t exposed_ns = 0;      ///< The part of that with no compute beside it.
  std::int64_t own_exposed_ns = 0;  ///< The same, less what divide_busy_time() gives to others.
  EventId launch = kNoEvent;        ///< The host event that issued it.
  std::string_view issuer;          ///< The operator, module or range around that. May be empty.
  bool is_gradient_bucket = false;  ///< One of those of PyTorch's DDP.
  StepIndex step = kNoStep;
  model::LabelId label = 0;     ///< Of its first event.
  std::vector<Interval> parts;  ///< The times of its events. Empty if it has only one.
  /// For a message of gloo's or MPI's: the start of the operator that posts it, and may move it
  /// too.
  std::optional<std::int64_t> posted_ns;

  std::uint32_t collective = kNoIndex;  ///< In Collectives::matched. Every call has one.
  std::optional<std::int64_t> wait_ns;  ///< Of busy_ns. Empty if no peer's call was found.

  /// By place in `events`.
  std::span<const Interval> event_times() const {
    return parts.empty() ? std::span(&time, 1) : parts;
  }
};

struct CallRef {
  std::uint32_t rank_index = 0;
  std::uint32_t call = 0;  ///< In that rank's RankCalls::calls.
};

struct Collective {
  Op op = Op::kUnknown;               ///< A matched send and recv are one send.
  std::optional<std::int64_t> bytes;  ///< The largest of its calls'.
  std::uint32_t group = kNoIndex;
  std::vector<CallRef> calls;      ///< By rank index. Just one if it could not be matched.
  Interval time;                   ///< On aligned clocks.
  bool is_complete = false;        ///< Every member's call is here. If not, waits are lower bounds.
  bool is_point_to_point = false;  ///< Its waiting is a pipeline bubble, and blames no rank.

  std::optional<std::uint32_t> last_rank_index;  ///< Who started last. Empty with one call.
  std::int64_t late_ns = 0;                      ///< That start minus the first.
  /// Of late_ns, what the last rank was behind already when its capture began.
  std::int64_t brought_in_ns = 0;
  /// The mean over its calls of busy_ns - wait_ns. With one call, that includes any waiting.
  std::int64_t transfer_ns = 0;
  std::optional<double> algbw_gbps;  ///< bytes / transfer_ns; lower bounds unless is_complete.
  std::optional<double> busbw_gbps;
};

/// A clock's offset at one moment of its own time.
struct ClockPoint {
  std::int64_t time_ns = 0;
  std::int64_t offset_ns = 0;
};

struct RankClock {
  std::int64_t clock_offset_ns = 0;            ///< Add it to the rank's times to align them.
  std::optional<std::int64_t> clock_error_ns;  ///< 0 on one host. Empty if nothing ties it down.
  /// In time order. Empty unless the offset changes, and then clock_offset_ns is its median.
  std::vector<ClockPoint> drift;

  std::int64_t offset_at(std::int64_t time_ns) const;
  /// Both ends follow a drifting clock, so that ranges still nest.
  Interval aligned(Interval own) const {
    return {own.start_ns + offset_at(own.start_ns), own.end_ns + offset_at(own.end_ns)};
  }
};

struct RankCalls : RankClock {
  std::vector<Call> calls;                        ///< By start.
  std::int64_t first_event_ns = kAllTime.end_ns;  ///< Where its capture begins, on its own clock.
};

/// The collectives of one op, size and process group. Times are means over the ranks that took
/// part, summed over the collectives.
struct CollectiveTotal {
  Op op = Op::kUnknown;
  std::optional<std::int64_t> bytes;
  std::uint32_t group = kNoIndex;
  std::string issuer;                      ///< That of the most exposed time.
  std::vector<std::uint32_t> collectives;  ///< In Collectives::matched.
  std::int64_t busy_ns = 0;
  std::int64_t exposed_ns = 0;  ///< Calls that run at once count once.
  std::optional<std::int64_t> wait_ns;
  std::optional<double> algbw_gbps;
  std::optional<double> busbw_gbps;
};

/// Something that a late rank did while its peers waited.
struct LateActivity {
  std::string name;         ///< A kernel, operator or range; or "nothing recorded".
  Work work = Work::kNone;  ///< kNone for host code that is not the rank's work.
  std::int64_t total_ns = 0;
  EventId example = kNoEvent;  ///< The longest.
};

/// A rank that others waited for. Pipeline messages do not count.
struct LateRank {
  std::uint32_t rank_index = 0;
  std::vector<std::uint32_t> collectives;  ///< Those that it started last, the latest first.
  /// How long at least one peer waited for it: a union, so concurrent collectives count once.
  std::int64_t late_ns = 0;
  std::int64_t brought_in_ns = 0;     ///< Of late_ns, the part before its capture began.
  std::int64_t wait_ns = 0;           ///< Its peers' waits, summed over ranks and calls.
  std::vector<LateActivity> instead;  ///< During the rest of late_ns. The longest few.
};

struct Collectives {
  std::vector<ProcessGroup> groups;
  std::vector<RankCalls> ranks;         ///< One for each of run.ranks.
  std::vector<Collective> matched;      ///< In time order, on aligned clocks.
  std::vector<CollectiveTotal> totals;  ///< The most exposed first.
  std::vector<LateRank> late_ranks;     ///< The longest late_ns first.

  /// Sums over all calls with a wait_ns: their busy time, and of that the waiting in collectives
  /// and the waiting in pipeline messages.
  std::int64_t compared_ns = 0;
  std::int64_t wait_ns = 0;
  std::int64_t bubble_ns = 0;

  std::vector<model::Warning> notes;  ///< What was inferred, and what cannot be known.

  const Call& call(CallRef ref) const { return ranks[ref.rank_index].calls[ref.call]; }
  std::optional<double> wait_pct() const;
};

}  // namespace weft::analysis
