#pragma once

#include <array>
#include <vector>

#include "profiler/analysis/graph/step_clock.h"

namespace weft::analysis {

/// A stretch of the path with one rank, one kind of time and one event.
struct PathSegment {
  Interval time;             ///< On aligned clocks.
  std::uint32_t rank = 0;    ///< An index into run.ranks.
  EventId event = kNoEvent;  ///< The work, the host's range, or the work that is about to start.
  TimeKind kind = TimeKind::kUnknown;
  bool is_piece = false;      ///< It is one of the host's pieces, of which the last three tell.
  bool is_host_sync = false;  ///< It is what is left of the host's wait for the device.
  model::LabelId label = kNoIndex;  ///< That of `event`.
  HostCode code = HostCode::kOther;
  EventId activity = kNoEvent;
  model::LabelId activity_label = kNoIndex;
};

using KindTimes = std::array<std::int64_t, kTimeKinds>;

struct StepPath {
  std::optional<std::int64_t> step;  ///< Empty in a run without steps.
  std::int64_t length_ns = 0;
  KindTimes kinds{};  ///< By TimeKind. They add up to the length.
};

/// The path's time in the events of one name on one rank.
struct PathTotal {
  TimeKind kind = TimeKind::kUnknown;
  std::uint32_t rank = 0;
  std::optional<model::LabelId> label;  ///< Empty where nothing is recorded, and for gaps.
  std::int64_t time_ns = 0;
  PathSegment longest;
};

/// The chain of work that decides how long each whole step takes on the slowest rank. Each of its
/// lists adds up to its length.
struct CriticalPath {
  std::int64_t length_ns = 0;  ///< Summed over the steps.
  KindTimes kinds{};
  std::vector<StepPath> steps;
  std::vector<KindTimes> ranks;       ///< One for each of run.ranks.
  std::vector<PathTotal> totals;      ///< The longest first.
  std::vector<PathSegment> segments;  ///< In time order.

  std::int64_t of(TimeKind kind) const { return kinds[static_cast<std::size_t>(kind)]; }
};

CriticalPath find_critical_path(const Analysis& analysis, const Replay& replay);

}  // namespace weft::analysis
