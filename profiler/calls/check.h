#pragma once

#include "profiler/calls/arguments.h"

namespace weft::calls {

/// The wait_before of a call whose wait the source does not show. It may not have blocked.
inline constexpr std::uint32_t kUnknownWait = 0;

struct ListedCall {
  std::uint32_t arguments = 0;  ///< In Job::arguments.
  /// The rank waits for it just before the call with this index: the next, if it blocks.
  std::uint32_t wait_before = kUnknownWait;
};

/// A rank must be a member of each group that it uses, and each message must name a member.
struct Job {
  std::vector<std::vector<int>> groups;  ///< The members of each, in group order.
  std::vector<Arguments> arguments;      ///< Calls that have the same may share one.
  /// For each rank from 0, its calls in the order of issue. A rank whose list is missing is taken
  /// to do whatever the others need.
  std::vector<std::optional<std::vector<ListedCall>>> ranks;
};

struct CallId {
  int rank = 0;
  std::uint32_t index = 0;  ///< In its list.
};

struct Fault {
  FaultKind kind = FaultKind::kOp;
  /// Those that differ from the majority in one way, or that wait in vain. In a deadlock, each
  /// waits for the rank of the next, and the last for that of the first.
  std::vector<CallId> calls;
  std::vector<CallId> majority;  ///< What they disagree with. For splits, the other end.
  bool is_tie = false;           ///< Then either side may be the wrong one.
  std::vector<int> absent;       ///< The ranks whose lists lack the call that is waited for.
};

/// How far a rank gets if the job is run.
struct Progress {
  /// For each call. Those that have the same number are one collective, or one message.
  std::vector<std::uint32_t> matches;
  /// Its calls, in the order in which they finish. That is one order for all ranks, so ranks that
  /// issue them in it can never wait for each other in a circle.
  std::vector<std::uint32_t> finished;
  std::vector<bool> was_passed;  ///< For each call: the rank had to go on before it finished.
  /// The call that it never leaves. An absent rank that has one may itself be only waiting.
  std::optional<std::uint32_t> stuck_in;
};

struct Checked {
  std::vector<Progress> ranks;
  /// The earliest first, and deadlocks last. A rank is reported once for a group, since its later
  /// calls there may just be out of step. A circle that lies past another fault is never reached.
  std::vector<Fault> faults;
};

/// Takes about 16 bytes for each call, and time linear in the calls and the splits that they state.
Checked check(const Job& job);

}  // namespace weft::calls
