#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "core/runtime/backend.h"

/// What the ranks of a group keep in shared memory. All of it starts as zeros.
namespace weft::core::shm {

inline constexpr std::size_t kCacheLineBytes = 64;
/// Two cache lines, since processors fetch them in pairs.
inline constexpr std::size_t kLineBytes = 128;
inline constexpr std::size_t kSlotBytes = std::size_t{128} << 10U;
/// See Steps::widen_for().
inline constexpr std::size_t kWideSlotBytes = std::size_t{1} << 20U;
inline constexpr std::size_t kInlineBytes = 48;
inline constexpr int kMaxRanks = 256;

struct alignas(kLineBytes) GroupState {
  std::atomic<std::uint32_t> sleepers;  ///< Threads of any rank; while 0, nobody needs waking.
  std::atomic<int> departures;
  std::atomic<std::uint32_t> failure_claimed;
  std::atomic<std::uint32_t> failure_written;
  std::uint64_t wide_slots_place;  ///< In the arena; 0 until a call needs them.
  int failed_rank;
  ErrorCode failure_code;
  std::array<char, 1000> failure_message;
};

/// One rank, as the others see it.
struct alignas(kLineBytes) Member {
  std::atomic<std::uint32_t> doorbell;  ///< The futex that its threads sleep on.
  std::atomic<std::uint32_t> sleepers;
  std::atomic<bool> has_left;
  std::atomic<std::int64_t> link_free_ns;  ///< When its paced link will have sent all so far.

  /// The call that it last entered, for messages.
  alignas(kLineBytes) std::atomic<std::uint64_t> call_kind;
  std::atomic<std::uint64_t> call_sequence;
  std::atomic<std::int64_t> call_bytes;

  /// For finding deadlocks: see deadlock.h.
  std::atomic<std::uint64_t> wait_state;
  std::atomic<std::uint64_t> wait_checks;
};

/// What one rank shows all others in one step. A tiny payload shares the line of the step number.
struct alignas(kLineBytes) Slot {
  std::atomic<std::uint64_t> step;
  std::uint64_t signature;
  std::array<std::byte, kInlineBytes> tiny;
  alignas(kLineBytes) std::array<std::byte, kSlotBytes> large;
};

/// From one rank to one other.
struct alignas(kLineBytes) Signals {
  std::array<std::atomic<std::uint32_t>, kChannels> sent;
};

/// What a sender can write before it must wait for the receiver.
inline constexpr std::size_t kRingBytes = std::size_t{512} << 10U;

/// A ring of bytes from one rank to one other. The sender sets it up with its first message.
struct alignas(kLineBytes) Pipe {
  std::atomic<std::uint64_t> written_bytes;
  std::uint64_t place;  ///< Of the ring, in the arena.
  alignas(kLineBytes) std::atomic<std::uint64_t> read_bytes;
};

/// Where each of these lies within a group's memory.
class Layout {
 public:
  Layout(std::byte* base, int ranks) : base_(base), ranks_(ranks) {}

  static std::size_t bytes(int ranks) { return Layout(nullptr, ranks).end(); }

  GroupState& state() const { return at<GroupState>(0, 0); }
  Member& member(int rank) const { return at<Member>(members(), rank); }
  /// Steps use a rank's two slots in turn.
  Slot& slot(int rank, std::uint64_t step) const {
    return at<Slot>(slots(), 2 * static_cast<std::size_t>(rank) + step % 2);
  }
  Signals& signals(int from, int to) const { return at<Signals>(pairs(), from * ranks_ + to); }

  Pipe& pipe(int from, int to) const { return at<Pipe>(pipes(), from * ranks_ + to); }

 private:
  template <typename T>
  T& at(std::size_t offset, std::size_t index) const {
    return reinterpret_cast<T*>(base_ + offset)[index];
  }

  static std::size_t members() { return sizeof(GroupState); }
  std::size_t slots() const { return members() + ranks_ * sizeof(Member); }
  std::size_t pairs() const { return slots() + 2 * ranks_ * sizeof(Slot); }
  std::size_t pipes() const { return pairs() + ranks_ * ranks_ * sizeof(Signals); }
  std::size_t end() const { return pipes() + ranks_ * ranks_ * sizeof(Pipe); }

  std::byte* base_;
  std::size_t ranks_;
};

}  // namespace weft::core::shm
