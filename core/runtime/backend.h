#pragma once

#include <memory>
#include <vector>

#include "core/runtime/call_info.h"
#include "core/runtime/engine.h"
#include "weft/collectives.h"
#include "weft/point_to_point.h"
#include "weft/symmetric.h"

namespace weft::core {

/// One allocation on each rank, addressable from this one. The back end's deleter frees it.
struct SymmetricRegion {
  std::vector<std::byte*> bases;  ///< By rank.
  std::size_t bytes = 0;          ///< Of each.
};

inline constexpr int kChannels = kSignalChannels;

/// What back ends with shared memory add. Signals count up, per sender, receiver and channel.
class PeerMemory {
 public:
  virtual ~PeerMemory() = default;

  /// Collective and blocking. The memory is zeroed.
  virtual std::shared_ptr<SymmetricRegion> allocate(const CallInfo& call, std::size_t bytes) = 0;
  virtual void signal(const CallInfo& call, int peer, int channel) = 0;
  virtual void wait(const CallInfo& call, int peer, int channel) = 0;
  /// One end lies in a peer's part of a region. The bytes leave `sender`.
  virtual void copy(const CallInfo& call, int sender, const Move& move) = 0;
};

/// Moves data among the ranks of one group. Arguments have been checked, and calls come in the same
/// order on all ranks. A host back end finishes the work before it returns; one for GPUs queues it
/// on call.stream. One thread calls at a time.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const char* name() const = 0;
  virtual Engine& engine() = 0;
  /// For choosing a fused op's path, so the same on all ranks.
  virtual cost::Link link() const = 0;
  /// Null without shared memory.
  virtual PeerMemory* peer_memory() = 0;
  /// Ends this rank's waits, and tells the others if it can. Any thread may call it.
  virtual void abort(const Error& error) noexcept = 0;

  /// These three are for calls that run on the GPUs, which a host back end only watches.
  /// Tells the others that this rank has queued a collective.
  virtual void announce(const CallInfo& /*call*/) {}
  /// Throws if another rank is known to have failed or died. It does not wait.
  virtual void check_peers(const CallInfo& /*call*/) {}
  /// The error for a call that has not finished after `seconds`.
  virtual Error blame(const CallInfo& call, double seconds) {
    return unfinished_error(call, seconds);
  }

  /// Throws if the ranks disagree about `call`, where that can be known. It need not order
  /// anything.
  virtual void agree(const CallInfo& call) = 0;
  virtual void barrier(const CallInfo& call) = 0;
  /// Here and below, call.reduce_op says how to reduce.
  virtual void all_reduce(const CallInfo& call, ConstBuffer in, Buffer out, const void* bias,
                          AllReduceAlgorithm algorithm) = 0;
  /// Returns false, having done nothing, if packing the list into buckets would do better.
  virtual bool all_reduce_list(const CallInfo& /*call*/, std::span<const ConstBuffer> /*ins*/,
                               std::span<const Buffer> /*outs*/) {
    return false;
  }
  virtual void all_gather(const CallInfo& call, ConstBuffer in, Buffer out) = 0;
  virtual void reduce_scatter(const CallInfo& call, ConstBuffer in, Buffer out) = 0;
  /// In these two, call.peer is the root. Elsewhere, broadcast's `in` is `out`; reduce's `out` is
  /// empty.
  virtual void broadcast(const CallInfo& call, ConstBuffer in, Buffer out) = 0;
  virtual void reduce(const CallInfo& call, ConstBuffer in, Buffer out) = 0;
  /// An entry for each rank, this one included. No input overlaps an output.
  virtual void all_to_all(const CallInfo& call, std::span<const ConstBuffer> ins,
                          std::span<const Buffer> outs) = 0;
  /// All progress at once. No peer is this rank, and nothing sent overlaps anything received.
  virtual void exchange(const CallInfo& call, std::span<const Send> sends,
                        std::span<const Recv> recvs) = 0;

  /// Collective and blocking. `members` are the ranks here that form this rank's new group, in
  /// their new order. If there are none, the result is null. For Op::kSubgroup only they call.
  virtual std::unique_ptr<Backend> split(const CallInfo& call, const std::vector<int>& members) = 0;
};

}  // namespace weft::core
