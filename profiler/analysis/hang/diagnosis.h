#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/warnings.h"

/// Why a job does not move. Ranks are the job's own numbers, and lists of them ascend. Text that
/// came from a dump is not yet printable.
namespace weft::hang {

struct Group {
  std::string name;         ///< PyTorch's, which is mostly a number.
  std::string description;  ///< "default_pg", "tp". May be empty.
  std::vector<int> ranks;

  /// "tp (3)", or "3". Printable.
  std::string label() const;
};

enum class CallState : std::uint8_t {
  kFinished,
  kWaiting,  ///< The rank is stuck in it.
  kQueued,   ///< Unfinished, behind the one that the rank is stuck in.
  kDiffers,  ///< It is not the call that the others made.
  kMissing,  ///< Others wait in it, and this rank never made it.
};

/// A collective, a send or a receive, as one rank made it.
struct Call {
  std::uint32_t group = 0;  ///< In Diagnosis::groups.
  /// Counted from 1 in its group. A collective has one number on all ranks; each rank counts its
  /// sends and receives apart.
  std::int64_t number = 0;
  std::string op;           ///< "all_reduce", "send".
  std::optional<int> peer;  ///< The other end of a send or a receive.
  std::string tensors;      ///< "float32[4096]", "bfloat16[8, 2] -> [16, 2]". May be empty.
  std::string source;       ///< "train.py:44 in step": the user's own line. May be empty.
  CallState state = CallState::kFinished;

  bool sends() const { return op == "send" || op == "signal"; }
  /// "all_reduce #10", "recv #7 from rank 3". Printable.
  std::string label() const;
};

enum class Role : std::uint8_t {
  kCulprit,
  kSuspect,  ///< On one side of a tie, or one of several that the evidence cannot tell apart.
  kWaiting,
  kIdle,     ///< All its calls have finished, and nobody waits for it.
  kUnknown,  ///< It left no evidence, and is not held to be at fault.
};

struct Rank {
  int rank = 0;
  Role role = Role::kIdle;
  bool has_evidence = true;  ///< It left a dump, or lines in the log.
  /// Its last few finished calls and its first few unfinished ones, in the order of issue, and
  /// then any that it is missing from. Empty in a healthy job.
  std::vector<Call> calls;
};

enum class Cause : std::uint8_t {
  kNeverArrived,  ///< It is in no call: its host stopped, or left the loop.
  kDied,          ///< It left no evidence, and the others wait for it.
  kOtherOp,
  kOtherSize,
  kOtherType,
  kOtherOrder,  ///< It skipped a call, made one more, or swapped two; ranks wait in a circle.
  kStuckOnGpu,  ///< It queued the call, and its GPU never got there.
  kAllArrived,  ///< Every member made the same call, and it did not finish.
};

enum class Certainty : std::uint8_t {
  kProof,  ///< The evidence allows nothing else, given that the majority is right.
  kGuess,  ///< The likeliest reading.
  kTie,    ///< Nothing tells which of the suspects is at fault.
};

struct Fault {
  Cause cause = Cause::kNeverArrived;
  Certainty certainty = Certainty::kProof;
  std::vector<int> culprits;  ///< Empty for a tie.
  std::vector<int> suspects;  ///< Only for a tie.
  Call call;                  ///< Where it shows, as the other ranks made it.
  /// What the first culprit or suspect called in its place, or else last.
  std::optional<Call> own_call;
  // Printable sentences.
  std::string what;      ///< "Rank 3 never arrived at all_reduce #10 in group tp (2)."
  std::string evidence;  ///< Why that is a proof, a guess or a tie.
  std::string next;      ///< What to try.
};

/// An edge of the wait-for graph: ranks that are stuck in one call, and those that it lacks.
struct Wait {
  std::vector<int> ranks;
  Call call;  ///< As the first of `ranks` made it.
  std::vector<int> awaited;
  /// 1 if one of `awaited` is a culprit or a suspect, 2 if one waits for those, and so on. 0 if
  /// `ranks` are culprits or suspects themselves.
  int distance = 1;
};

struct Diagnosis {
  std::string name;          ///< After the first path.
  bool is_from_log = false;  ///< There were no dumps, only the watchdog's lines.
  std::vector<Group> groups;
  std::vector<Rank> ranks;      ///< Every rank that is known to exist, ascending.
  std::vector<Fault> faults;    ///< Proofs first. Empty for a healthy job.
  std::vector<Wait> waits;      ///< By distance. A rank is in the `ranks` of at most one.
  std::int64_t call_count = 0;  ///< Read, over all ranks.
  std::vector<model::Warning> warnings;

  bool is_healthy() const { return faults.empty(); }
  std::vector<int> ranks_with(Role role) const;
};

// As JSON spells them: "never_arrived".
const char* name_of(CallState state);
const char* name_of(Role role);
const char* name_of(Cause cause);
const char* name_of(Certainty certainty);

}  // namespace weft::hang
