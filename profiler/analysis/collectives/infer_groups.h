#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profiler/analysis/collectives/collectives.h"

namespace weft::analysis {

/// A call whose group the trace does not state.
struct PlainCall {
  Op op = Op::kUnknown;
  std::string dtype;
  std::optional<std::int64_t> elems;   ///< Of its input; of its output for a recv.
  std::optional<int> peer;             ///< The other end, or the root, counted within the group.
  std::optional<std::int64_t> thread;  ///< The id of the worker that ran it, if known.
  std::optional<Interval> time;        ///< Only if all ranks are on one clock.
};

struct PlainRank {
  int rank = 0;
  std::vector<PlainCall> calls;  ///< In the order in which it made them.
};

/// For each rank and call, its index in `groups`, or kNoIndex where nothing tells. `groups` are in
/// the order in which they were made, and only their `ranks` matter. Ranks may be missing.
///
/// It plays the job: a group can run when all its members have the same call next. Where several
/// can, the largest does. Each worker thread serves one group, which then settles its calls.
std::vector<std::vector<std::uint32_t>> infer_groups(const std::vector<ProcessGroup>& groups,
                                                     const std::vector<PlainRank>& ranks);

}  // namespace weft::analysis
