#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

/// How the NCCL stand-in's ranks reach each other: byte pipes in one shared memory file.
namespace weft::sim::nccl {

inline constexpr int kMaxRanks = 8;

struct Pipe {
  std::atomic<std::uint64_t> written;
  std::atomic<std::uint64_t> read;
  std::array<std::byte, std::size_t{1} << 17U> ring;
};

struct Fabric {
  /// Each rank's host and device, once it has joined.
  std::array<std::atomic<std::size_t>, kMaxRanks> seats;
  /// By Function, rank and peer: whether the rank has asked to connect for it.
  std::array<std::array<std::array<std::atomic<bool>, kMaxRanks>, kMaxRanks>, 6> asked;
  /// By collective or not, sender and receiver.
  std::array<std::array<std::array<Pipe, kMaxRanks>, kMaxRanks>, 2> pipes;
};

enum class Function { kAllReduce, kAllGather, kReduceScatter, kBroadcast, kReduce, kSendRecv };

/// What both ends must agree on.
struct Signature {
  Function function = Function::kSendRecv;
  int type = 0;
  int op = 0;
  int root = 0;
  std::size_t count = 0;

  bool operator==(const Signature&) const = default;
};

struct Operation {
  Signature signature;
  const void* in = nullptr;  ///< Null for a receive.
  void* out = nullptr;
  int peer = -1;
};

struct Member {
  std::shared_ptr<Fabric> fabric;
  int rank = 0;
  int ranks = 0;
  std::atomic<bool> is_aborted = false;
  std::atomic<bool> has_mismatch = false;
};

/// 0 for a type that is not simulated.
std::size_t element_bytes(int type);

/// One group's kernel. As on a GPU, it waits for a missing peer until its own rank aborts.
void run_group(Member& member, const std::vector<Operation>& operations);

}  // namespace weft::sim::nccl
