#pragma once

#include "profiler/analysis/hang/diagnosis.h"
#include "profiler/analysis/hang/votes.h"
#include "profiler/analysis/hang/wait_graph.h"

namespace weft::hang {

/// A fault before it is put into words.
struct Blame {
  /// What shows it.
  enum class Ground : std::uint8_t {
    kIdle,           ///< The ranks are in no call, and `call` lacks them.
    kPostedOnly,     ///< The same, but for messages that they have posted.
    kSilent,         ///< They left no evidence.
    kUnnamed,        ///< They are silent or idle, and `call` may lack a member that nothing names.
    kExtraCall,      ///< Most ranks stopped before `call`.
    kMismatch,       ///< They made `own` in its place.
    kSkipped,        ///< The same, and their later calls are one early.
    kInserted,       ///< Or one late.
    kOrder,          ///< They are stuck in `own`, which others make after `call`.
    kNotStarted,     ///< The other members' GPUs have started `call`.
    kNotFinished,    ///< Or finished it.
    kUnequalTotals,  ///< An all-to-all's members send more or less than they expect.
    kAllArrived,
  };

  Ground ground = Ground::kIdle;
  Cause cause = Cause::kNeverArrived;
  Certainty certainty = Certainty::kProof;
  std::vector<int> ranks;  ///< The culprits, or in a tie the suspects.
  CallId call;
  std::optional<CallId> own;
  Vote vote;              ///< On what `ranks` did, where one was taken.
  std::vector<int> past;  ///< The members that have finished `call`, if all made it.

  bool is_mismatch() const { return ground >= Ground::kMismatch && ground <= Ground::kInserted; }
};

/// Empty for a healthy job.
std::vector<Blame> find_blame(const StoppedJob& job, const WaitGraph& graph);

}  // namespace weft::hang
