#pragma once

#include "profiler/analysis/hang/stopped_job.h"

namespace weft::hang {

struct CheckedCalls {
  std::vector<Mismatch> mismatches;
  /// A member never made them or made another, or they lie behind such a call or in a circle.
  std::vector<CallId> never_finishes;
};

/// Gives the cross-rank checker the open messages, and each group's collectives from the number in
/// `firsts` on. It pairs calls by their turn, so those that a dump leaves out get a stand-in.
CheckedCalls check_calls(const StoppedJob& job, const std::vector<std::int64_t>& firsts);

}  // namespace weft::hang
