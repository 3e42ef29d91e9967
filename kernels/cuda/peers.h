#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "weft/dtype.h"

/// Kernels that reach into other ranks' GPU memory. Each counter has one writer, so no atomics
/// cross a link, and all live on the device, so a captured graph replays correctly. A block waits
/// only for the block of the same number on other ranks, and grids are small enough to be resident.
namespace weft::kernels::cuda {

inline constexpr int kMaxPeers = 16;
inline constexpr int kPeerChannels = 4;
inline constexpr int kRoundBlocks = 64;
inline constexpr std::size_t kStageBytes = std::size_t{8} << 20U;
inline constexpr int kPipeSets = 2;
inline constexpr int kStripes = 32;
inline constexpr int kPipeSlots = 2;
inline constexpr std::size_t kPieceBytes = std::size_t{64} << 10U;

template <typename T>
using ByPeer = std::array<T, kMaxPeers>;

/// A call, as ranks compare it and as a failure reports it.
struct CallMark {
  std::uint64_t signature;
  std::uint64_t kind;
  std::uint64_t sequence;
  std::int64_t bytes;
};

enum class Cause : std::uint8_t { kNone, kTimeout, kOtherCall, kOtherMessage, kAborted };

/// Rank `finder` gave up on rank `peer`.
struct Failure {
  Cause cause;
  int finder;
  int peer;

  constexpr std::uint64_t pack() const {
    return static_cast<std::uint64_t>(cause) | finder << 8U | peer << 16U;
  }
  static constexpr Failure unpack(std::uint64_t word) {
    return {static_cast<Cause>(word & 0xFFU), static_cast<int>(word >> 8U & 0xFFU),
            static_cast<int>(word >> 16U & 0xFFU)};
  }
};

/// In pinned host memory, which both sides read while kernels run.
struct Health {
  std::uint64_t abort;    ///< The host sets it to a packed Failure, to end all waits.
  std::uint64_t failure;  ///< The first that a kernel met, written after the two marks.
  CallMark own;
  CallMark theirs;  ///< For kOtherMessage, the signatures are the messages' tags.
};

/// One stripe of the traffic with one peer, counted in pieces.
struct Pipe {
  std::uint64_t sent;
  std::uint64_t received;
  std::uint64_t sent_by_peer;
  std::uint64_t received_by_peer;
  std::array<std::uint64_t, kPipeSlots> tags;
};

struct Channel {
  std::uint64_t sent;
  std::uint64_t received;
  std::uint64_t sent_by_peer;
};

/// Starts each rank's shared memory, zeroed. Two stages and the pipes' slots follow it.
struct alignas(256) Control {
  std::uint64_t rounds;
  unsigned finished_blocks;
  unsigned has_stopped;
  std::uint64_t failure;  ///< Packed. Any rank may write it.
  std::array<ByPeer<CallMark>, 2> marks;
  std::array<ByPeer<std::uint64_t>, kRoundBlocks> arrivals;
  ByPeer<std::array<Channel, kPeerChannels>> channels;
  std::array<ByPeer<std::array<Pipe, kStripes>>, kPipeSets> pipes;
};

constexpr std::size_t stage_offset(std::uint64_t round) {
  return sizeof(Control) + round % 2 * kStageBytes;
}

constexpr std::size_t slot_offset(int sender, int set, unsigned stripe, std::uint64_t piece) {
  const std::size_t pipe = (sender * kPipeSets + set) * kStripes + stripe;
  return sizeof(Control) + 2 * kStageBytes + (pipe * kPipeSlots + piece % kPipeSlots) * kPieceBytes;
}

constexpr std::size_t shared_bytes(int ranks) { return slot_offset(ranks, 0, 0, 0); }

/// What every kernel here knows. After a rank's first failure, its kernels do nothing.
struct Peers {
  ByPeer<Control*> controls;
  Health* health;
  std::uint64_t timeout_ns;
  int rank;
  int ranks;
  CallMark call;
};

/// One step of a collective: each rank fills its stage, all meet, and each reduces or gathers from
/// the stages of all. Offsets are multiples of 16 bytes, and bytes are read in the parts in which
/// they were written. An empty round is a barrier.
struct Round {
  struct Put {
    const void* from;
    std::size_t offset;
    std::size_t bytes;
  };
  struct Reduce {
    void* out;
    std::size_t offset;
    std::size_t bytes;
    const void* bias;
    DType dtype;
    ReduceOp op;
  };
  struct Get {
    void* to;
    std::size_t offset;
    std::size_t bytes;
  };

  std::size_t part_bytes;  ///< The largest part. It sizes the grid, so all ranks give the same.
  ByPeer<Put> puts;
  Reduce reduce;
  bool shares_result;  ///< The result replaces its part of the stage, and all meet again.
  ByPeer<Get> gets;    ///< By the rank whose stage is read.
};

/// Messages that all progress at once. Flow 2p holds those to rank p, and flow 2p + 1 those from
/// it.
struct Exchange {
  static constexpr int kMostMessages = 210;
  struct Message {
    void* data;
    std::uint64_t tag;  ///< Both ends must give the same.
  };
  static constexpr std::uint64_t tag_of(std::size_t bytes, DType dtype) {
    return bytes << 8U | static_cast<std::uint64_t>(dtype);
  }
  static constexpr std::size_t bytes_of(std::uint64_t tag) { return tag >> 8U; }
  static constexpr DType type_of(std::uint64_t tag) { return static_cast<DType>(tag & 0xFFU); }

  int pipe_set;
  std::array<std::uint16_t, 2 * kMaxPeers + 1> flow_starts;
  std::array<Message, kMostMessages> messages;
};

/// A rank's rounds must run one after another, and so must its exchanges.
void run_round(const Peers& peers, const Round& round, void* stream);
void run_exchange(const Peers& peers, const Exchange& exchange, void* stream);
void signal_peer(const Peers& peers, int peer, int channel, void* stream);
void wait_for_peer(const Peers& peers, int peer, int channel, void* stream);

void load_round_kernels();
void load_message_kernels();

}  // namespace weft::kernels::cuda
