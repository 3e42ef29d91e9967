#pragma once

#include <vector>

#include "profiler/analysis/steps/steps.h"

namespace weft::analysis {

/// What a stretch of time goes to.
enum class TimeKind : std::uint8_t {
  kCompute,
  kCommunication,  ///< The transfer: never a wait for a peer, which is that peer's time.
  kCopy,
  kHost,  ///< Python, the framework and launch calls.
  kDataLoading,
  kGarbageCollection,
  kLaunchLatency,  ///< From when work could start until it did, as far as that is usual.
  kLateStart,      ///< The path has reached the start of a rank whose capture began later.
  kUnknown,
};

inline constexpr std::size_t kTimeKinds = static_cast<std::size_t>(TimeKind::kUnknown) + 1;

/// "compute", "communication", "copy", "host", "data_loading", "garbage_collection",
/// "launch_latency", "late_start" or "unknown".
const char* time_kind_name(TimeKind kind);

TimeKind time_kind_of(Work work);

/// Python between two operators or launches takes microseconds. A longer stretch is other work.
inline constexpr std::int64_t kLongestDispatchNs = 1'000'000;

/// What sort of TimeKind::kHost a piece is, for the findings about the host.
enum class HostCode : std::uint8_t {
  kOther,
  kDispatch,  ///< Short stretches between a device's launches.
  kLong,      ///< Most of it lies in long stretches without a launch or a wait.
};

/// What the host does from `start_ns` until the next piece starts.
struct HostPiece {
  std::int64_t start_ns = 0;
  EventId event = kNoEvent;  ///< The outermost operator, or else the innermost range.
  /// The loader's or the collector's range, or else the innermost annotation, or else `event`.
  EventId activity = kNoEvent;
  TimeKind kind = TimeKind::kHost;
  HostCode code = HostCode::kOther;
  bool is_unprofiled = false;  ///< It lies between two captures.
};

/// 0 for the first and the last, which have no bounds.
inline std::int64_t piece_length_ns(const std::vector<HostPiece>& pieces, std::size_t i) {
  return i > 0 && i + 1 < pieces.size() ? pieces[i + 1].start_ns - pieces[i].start_ns : 0;
}

/// By track: the threads that drive the rank. They are taken as one, since PyTorch's forward
/// thread stands still while its backward thread runs.
std::vector<bool> find_driving_threads(const RankView& view, const RankSteps& steps);

/// In time order, from kAllTime's start. Step ranges and communication are looked through.
std::vector<HostPiece> divide_host_time(const RankView& view, const RankSteps& steps,
                                        const std::vector<bool>& drives);

}  // namespace weft::analysis
