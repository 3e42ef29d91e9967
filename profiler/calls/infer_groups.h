#pragma once

#include "profiler/calls/arguments.h"

namespace weft::calls {

/// A call whose group the trace does not state.
struct UngroupedCall {
  Op op = Op::kUnknown;
  std::string dtype;
  std::optional<std::int64_t> elems;   ///< Of its input; of its output for a recv.
  std::optional<std::int64_t> peer;    ///< The other end, or the root, counted within the group.
  std::optional<std::int64_t> thread;  ///< The id of the worker that ran it, if known.
  /// Only if all ranks are on one clock.
  std::optional<std::int64_t> start_ns;
  std::optional<std::int64_t> end_ns;
  std::uint32_t group = kNoIndex;  ///< The answer. It stays so where nothing tells.
};

struct UngroupedRank {
  int rank = 0;
  std::vector<UngroupedCall> calls;  ///< In the order of issue.
};

/// Gives each call its index in `groups`, which are lists of members, in the order in which they
/// were made. Ranks may be missing.
///
/// A group can run when all its members have the same call next. Where several can, the largest
/// does. Each worker thread serves one group, which then settles its calls.
void infer_groups(const std::vector<std::vector<int>>& groups, std::vector<UngroupedRank>& ranks);

}  // namespace weft::calls
