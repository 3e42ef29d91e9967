#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "profiler/analysis/figures/breakdown.h"
#include "profiler/analysis/graph/graph.h"
#include "profiler/analysis/ranks/rank_view.h"

namespace weft::analysis {

/// Why nothing was computed during communication. The first that applies wins.
enum class Cause : std::uint8_t {
  kPeerWait,       ///< A peer had not arrived yet.
  kComputeStream,  ///< It was queued on the stream that computes.
  kResultNeeded,   ///< Compute was waiting for its result.
  kLateLaunch,     ///< The host had not launched the next compute yet.
  kUnknown,
};

inline constexpr std::array kCauses = {Cause::kPeerWait, Cause::kComputeStream,
                                       Cause::kResultNeeded, Cause::kLateLaunch, Cause::kUnknown};

/// As in JSON: "peer_wait", "compute_stream", "result_needed", "late_launch" or "unknown".
const char* cause_name(Cause cause);
/// For people: "waiting for a peer".
const char* cause_text(Cause cause);

/// A stretch of exposed communication with one cause.
struct ExposedPiece {
  Interval time;                  ///< On its rank's clock.
  EventId event = 0;              ///< The communication.
  EventId other = 0;              ///< The compute that comes next, or kNoEvent.
  std::uint32_t call = kNoIndex;  ///< In its rank's RankCalls::calls.
  Cause cause = Cause::kUnknown;
  bool is_observed = false;  ///< Otherwise the cause is inferred from timing.
};

struct CauseTotal {
  std::int64_t ns = 0;
  std::int64_t observed_ns = 0;
};

using CauseTotals = std::array<CauseTotal, kCauses.size()>;

/// The calls of one op, with DDP's gradient buckets apart.
using CallKind = std::pair<Op, bool>;

/// What is exposed of some calls, other than waiting for peers.
struct ExposedTransfers {
  CauseTotals causes{};
  std::int64_t most_bytes = 0;
  ExposedPiece longest;
};

/// A rank's exposed communication, divided exactly.
struct Exposure {
  CauseTotals totals{};
  std::vector<CauseTotals> steps;  ///< Empty if nothing is exposed.
  std::map<CallKind, ExposedTransfers> transfers;
  std::vector<std::int64_t> peer_waits_ns;  ///< By call. Empty if it never waits exposed.

  const CauseTotal& of(Cause cause) const { return totals[static_cast<std::size_t>(cause)]; }
};

/// Counts only what lies within `window`, which is on the rank's own clock.
Exposure explain_exposure(const RankGraph& graph, const std::vector<StepBreakdown>& steps,
                          Interval window);

}  // namespace weft::analysis
