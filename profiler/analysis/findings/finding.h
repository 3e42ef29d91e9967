#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profiler/analysis/intervals.h"
#include "storage/model/run.h"

namespace weft::analysis {

/// How a statement is known.
enum class Certainty : std::uint8_t {
  kObserved,   ///< The trace records it.
  kInferred,   ///< It follows from timing alone.
  kPredicted,  ///< It comes from a model.
};

/// "observed", "inferred" or "predicted".
inline const char* certainty_name(Certainty certainty) {
  if (certainty == Certainty::kObserved) return "observed";
  return certainty == Certainty::kInferred ? "inferred" : "predicted";
}

/// The kind of finding whose rank the timeline marks.
inline constexpr std::string_view kLateRankFinding = "late_rank";

inline constexpr const char* kSmallRunsFinding = "small_collectives";

/// An event that shows a finding.
struct EvidenceEvent {
  std::uint32_t rank = 0;  ///< An index into run.ranks.
  model::EventId event = 0;
};

/// One thing that costs time, in plain words. Its texts may quote a trace: they are one printable
/// line each, and still need escaping in HTML.
struct Finding {
  std::string kind;  ///< docs/reports.md lists them.
  std::string message;
  std::string advice;  ///< What to try.
  Certainty certainty = Certainty::kInferred;
  /// Over the whole trace: the exposed time that it accounts for, as a mean over the ranks, or for
  /// the host its time on the critical path.
  std::int64_t cost_ns = 0;
  std::int64_t gain_ns = 0;          ///< How much shorter a replay with its advice makes the step.
  std::vector<std::uint32_t> ranks;  ///< Where to look, as indices into run.ranks.
  std::vector<EvidenceEvent> evidence;  ///< Of the worst case.
  Interval window;                      ///< Holds the worst case, on aligned clocks.
  bool is_repeat = false;               ///< An earlier finding names the same cause.
};

}  // namespace weft::analysis
