#pragma once

#include <cstring>
#include <utility>

#include "core/backends/shm/team.h"

namespace weft::core::shm {

/// So much would not stay in a core's cache.
inline constexpr std::size_t kUncachedBytes = std::size_t{8} << 20U;

/// One collective's use of the slots. In a *step*, every rank fills its outbox, shows it, and waits
/// for those of all others; it may read them until it fills its next outbox. Two slots in turn
/// suffice: a rank that fills one for step n + 2 has seen all show n + 1, so they have done reading
/// n. Each step also compares the ranks' calls.
class Steps {
 public:
  /// `count` is the rank's number of steps so far. `variant` tells ways of running one call apart.
  Steps(Team& team, std::uint64_t& count, const CallInfo& call, std::uint64_t variant = 0)
      : team_(team), count_(count), call_(call), signature_(signature(call) + variant) {
    team.enter(call);
  }

  int rank() const { return team_.rank(); }
  int ranks() const { return team_.ranks(); }
  /// The rank `distance` places on. Going by distance spreads the readers over the ranks.
  int neighbour(int distance) const {
    const int peer = rank() + distance;
    return peer < ranks() ? peer : peer - ranks();
  }
  const CallInfo& call() const { return call_; }

  /// Ranks that share a core must take turns in every step. For a call of `bytes` that the caches
  /// cannot hold anyway, fewer and longer turns are faster. All ranks call this alike, when they
  /// have done with their inboxes.
  void widen_for(std::size_t bytes) {
    if (bytes < kUncachedBytes || !team_.is_crowded() || wide_slots_ != nullptr) return;
    if (team_.wide_slots() == nullptr) {
      if (rank() == 0) team_.reserve_wide_slots(call_);
      step();
      team_.map_wide_slots(call_);
    }
    wide_slots_ = team_.wide_slots();
  }
  std::size_t slot_bytes() const { return wide_slots_ != nullptr ? kWideSlotBytes : kSlotBytes; }

  /// For the next step. `bytes`, at most slot_bytes(), must be what the readers pass to inbox().
  /// Between two ranks, one that is not tiny is the last step's inbox, so read each byte of that
  /// before writing it; and after the step it is the peer's, so its writer may not read it back.
  std::byte* outbox(std::size_t bytes = kSlotBytes) const {
    return payload(rank(), count_ + 1, bytes);
  }
  /// Of the last step.
  const std::byte* inbox(int peer, std::size_t bytes = kSlotBytes) const {
    return payload(peer, count_, bytes);
  }

  void step() {
    const std::uint64_t number = ++count_;
    Slot& own = team_.layout().slot(rank(), number);
    own.signature = signature_;
    own.step.store(number);
    team_.wake_all();
    for (int distance = 1; distance < ranks(); ++distance) {
      const int peer = neighbour(distance);
      const Slot& theirs = team_.layout().slot(peer, number);
      team_.wait(call_, peer, [&theirs, number] { return theirs.step.load() == number; });
      if (theirs.signature != signature_) {
        throw mismatch_error(call_, peer, team_.last_call_of(peer));
      }
    }
  }

  /// A step that shows one value, which shown() then reads.
  template <typename T>
  void show(const T& value) {
    std::memcpy(outbox(sizeof(T)), &value, sizeof(T));
    step();
  }
  template <typename T>
  T shown(int peer) const {
    T value;
    std::memcpy(&value, inbox(peer, sizeof(T)), sizeof(T));
    return value;
  }

 private:
  std::byte* payload(int owner, std::uint64_t step, std::size_t bytes) const {
    const Layout& layout = team_.layout();
    if (bytes <= kInlineBytes) return layout.slot(owner, step).tiny.data();
    // Two ranks swap buffers. Each then writes lines that it has just read, which halves the trips
    // between their caches.
    if (ranks() == 2) step += std::exchange(owner, 0);
    if (wide_slots_ == nullptr) return layout.slot(owner, step).large.data();
    return wide_slots_ + (2 * static_cast<std::size_t>(owner) + step % 2) * kWideSlotBytes;
  }

  Team& team_;
  std::uint64_t& count_;
  const CallInfo& call_;
  std::uint64_t signature_;
  std::byte* wide_slots_ = nullptr;
};

}  // namespace weft::core::shm
