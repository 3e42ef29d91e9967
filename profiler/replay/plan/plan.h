#pragma once

#include <algorithm>
#include <array>
#include <filesystem>

#include "storage/model/ops.h"
#include "storage/model/progress.h"
#include "storage/model/run.h"
#include "weft/dtype.h"

/// A recorded job's communication, as calls of the library that are known to fit together.
namespace weft::replay {

using model::Op;

/// The ops that a plan's calls have.
inline constexpr std::array kReplayedOps = {
    Op::kAllReduce,      Op::kAllReduceCoalesced, Op::kAllGather, Op::kReduceScatter, Op::kAllToAll,
    Op::kAllToAllSingle, Op::kBroadcast,          Op::kReduce,    Op::kSend,          Op::kRecv,
    Op::kBarrier};

struct Group {
  std::string name;
  std::vector<int> ranks;  ///< In group order.
  bool is_inferred = false;
};

/// A call's arguments. Calls that have the same share one.
struct Signature {
  Op op = Op::kBarrier;
  DType dtype = DType::kUInt8;
  ReduceOp reduce_op = ReduceOp::kSum;
  std::uint32_t group = 0;  ///< In Plan::groups.
  int peer = -1;            ///< The other end, or the root, counted within the group. Else -1.
  /// Whole buffers. A send has no output and a recv no input; broadcast and reduce have both.
  std::int64_t in_elems = 0;
  std::int64_t out_elems = 0;
  /// Elements for each member in both all-to-alls, even if equal, and for each buffer of a
  /// coalesced all-reduce. Otherwise empty.
  std::vector<std::int64_t> in_parts;
  std::vector<std::int64_t> out_parts;
  std::optional<Op> recorded_op;  ///< The job's, if `op` stands in for it.
  std::string recorded_dtype;     ///< "float8_e4m3", if that travels as bytes. Otherwise empty.

  /// nccl-tests' size: the larger buffer.
  std::int64_t bytes() const {
    return std::max(in_elems, out_elems) * static_cast<std::int64_t>(size_of(dtype));
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>.
  auto operator<=>(const Signature&) const = default;
};

inline constexpr std::int64_t kNotRecorded = -1;

struct PlannedCall {
  std::uint32_t signature = 0;  ///< In Plan::signatures.
  /// The rank waits for it just before the call with this index, or at the end if that is the
  /// number of calls. Always past its own index, and the very next unless is_async.
  std::uint32_t wait_before = 0;
  std::int32_t step = kNotRecorded;
  bool is_async = false;
  /// This message and the next, of the same group, must be in one send_recv(). All of such a batch
  /// have the same is_async and wait_before, which lies past the batch.
  bool joins_next = false;
  std::int64_t recorded_ns = kNotRecorded;  ///< How long it took in the job.
  /// What the rank spent on other things since it issued the previous call, waiting aside.
  std::int64_t gap_ns = 0;
};

struct Plan {
  std::string name;           ///< Of the source, to name a run after.
  std::vector<Group> groups;  ///< Only those that calls use.
  std::vector<Signature> signatures;
  /// For each rank from 0, its calls. In this order they cannot deadlock, even if each one blocks.
  std::vector<std::vector<PlannedCall>> ranks;
  bool has_times = false;                   ///< Whether recorded_ns and gap_ns are known.
  std::vector<model::Warning> assumptions;  ///< With the source's own warnings.

  const Signature& signature(const PlannedCall& call) const { return signatures[call.signature]; }
};

struct PlanOptions {
  std::filesystem::path store;   ///< Where a run's name is looked up.
  std::string steps;             ///< Like "3,5-7". Empty for the whole trace.
  std::optional<int> from_rank;  ///< Reads only this rank's calls, and derives the others'.
  std::optional<int> ranks;      ///< The job's size, where the trace does not state it.
  bool needs_gaps = false;       ///< Refuses a source without times.
  model::Progress progress;
};

/// `source` is an execution trace, a folder of them, or any SOURCE. Throws Error(kBadInput) if it
/// cannot be read or its ranks disagree, and Error(kInvalidArgument) for options that do not fit.
Plan make_plan(const std::string& source, const PlanOptions& options = {});

}  // namespace weft::replay
