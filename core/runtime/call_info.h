#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weft/buffer.h"
#include "weft/error.h"

namespace weft::core {

class ComputeState;

enum class Op : std::uint8_t {
  kConnect,
  kSplit,
  kAllocate,
  kBarrier,
  kAllReduce,
  kAllReduceCoalesced,
  kAllGather,
  kReduceScatter,
  kBroadcast,
  kReduce,
  kGather,
  kScatter,
  kAllToAll,
  kAllToAllSingle,
  kAllGatherMatmul,
  kMatmulReduceScatter,
  kPassQDecode,
  // Not all ranks take part in the rest.
  kSend,
  kRecv,
  kSendRecv,
  kSubgroup,
  kSignal,
  kWaitSignal,
};

const char* name_of(Op op);

constexpr bool is_collective(Op op) { return op < Op::kSend; }

/// One call of the library, as back ends, messages and annotations see it.
struct CallInfo {
  Op op = Op::kBarrier;
  std::optional<DType> dtype;
  std::optional<ReduceOp> reduce_op;
  Device device = Device::kHost;
  int peer = -1;             ///< Or the root.
  std::int64_t bytes = -1;   ///< nccl-tests' size.
  std::uint64_t detail = 0;  ///< A hash of all else that ranks must agree on: shapes, list lengths.

  // The group fills in the rest.
  std::uint64_t communicator = 0;
  std::uint64_t sequence = 0;  ///< Among the collectives, or among the other calls.
  int rank = 0;
  int ranks = 1;
  void* stream = nullptr;  ///< The cudaStream_t to queue on. Host work runs at once.
  /// Set on a side stream, whose waits should sleep, and leave the core free.
  ComputeState* beside_compute = nullptr;
};

constexpr std::uint64_t hash_combine(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
  return hash ^ (hash >> 32U);
}

constexpr std::uint64_t hash_text(std::string_view text) {
  std::uint64_t hash = 0;
  for (const char letter : text) hash = hash_combine(hash, static_cast<unsigned char>(letter));
  return hash;
}

/// Ranks with uneven splits differ in size; their back end compares the sizes pair by pair.
constexpr bool has_common_size(Op op) { return op != Op::kAllToAll && op != Op::kAllToAllSingle; }

/// The small fields of a call in one word, and back.
constexpr std::uint64_t pack_kind(const CallInfo& call) {
  return static_cast<std::uint64_t>(call.op) |
         (call.dtype ? static_cast<std::uint64_t>(*call.dtype) + 1 : 0) << 8U |
         (call.reduce_op ? static_cast<std::uint64_t>(*call.reduce_op) + 1 : 0) << 16U |
         static_cast<std::uint64_t>(call.peer + 1) << 32U;
}
CallInfo unpack_kind(std::uint64_t kind);

/// Equal on all ranks exactly if they agree about a collective.
constexpr std::uint64_t signature(const CallInfo& call) {
  const auto bytes = static_cast<std::uint64_t>(has_common_size(call.op) ? call.bytes : 0);
  return hash_combine(hash_combine(hash_combine(0, pack_kind(call)), bytes), call.detail);
}

/// Tells a call from all others of its group. Never 0.
constexpr std::uint64_t call_key(const CallInfo& call) {
  return 2 * call.sequence + (is_collective(call.op) ? 1 : 0);
}

/// "all_reduce #42 (4096 bytes of float32, sum)".
std::string describe(const CallInfo& call);

/// "all_reduce #42 on rank 0 of 4: `problem`".
Error call_error(const CallInfo& call, ErrorCode code, const std::string& problem);

/// For a collective that `peer` entered as `theirs`.
Error mismatch_error(const CallInfo& call, int peer, const CallInfo& theirs);

/// For an all-to-all in which rank `from` sends another count than rank `to` expects.
Error split_error(const CallInfo& call, int from, std::size_t sent, int to, std::size_t expected);

/// For a wait on `peer` that reached its deadline. `whereabouts` may say what the peer last did.
Error timeout_error(const CallInfo& call, int peer, double seconds, const std::string& whereabouts);

/// The same where it is not known who holds the call up.
Error unfinished_error(const CallInfo& call, double seconds);

/// To add to a group's `message`: what the ranks that it names are in the job. Empty if the same.
std::string global_ranks_note(std::string_view message, const std::string& group,
                              std::span<const int> global_ranks);

}  // namespace weft::core
