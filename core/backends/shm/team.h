#pragma once

#include <chrono>
#include <functional>

#include "core/backends/shm/arena.h"
#include "core/backends/shm/layout.h"

namespace weft::core::shm {

/// Where a group lives, and who is in it.
struct TeamSetup {
  std::shared_ptr<Arena> arena;
  std::uint64_t offset = 0;  ///< Of its Layout.
  int rank = 0;
  std::vector<int> world_ranks;
  std::chrono::milliseconds timeout{};
};

/// One rank's hold on its group's memory: waiting for peers, waking them, and telling of failures.
class Team {
 public:
  Team(const CallInfo& call, TeamSetup setup);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  int rank() const { return setup_.rank; }
  int ranks() const { return ranks_; }
  const TeamSetup& setup() const { return setup_; }
  const Layout& layout() const { return layout_; }

  /// With more ranks than cores, spinning only keeps the awaited rank from running.
  void set_crowded(bool crowded) { spins_ = crowded ? 0 : kSpins; }
  bool is_crowded() const { return spins_ == 0; }

  /// Two for each rank; null until they are mapped. One rank reserves them first.
  std::byte* wide_slots() const { return wide_slots_.get(); }
  void reserve_wide_slots(const CallInfo& call) const;
  void map_wide_slots(const CallInfo& call);

  /// Tells the others where this rank is, should they have to report it.
  void enter(const CallInfo& call) const {
    Member& own = layout_.member(rank());
    own.call_kind.store(pack_kind(call), std::memory_order_relaxed);
    own.call_sequence.store(call.sequence, std::memory_order_relaxed);
    own.call_bytes.store(call.bytes, std::memory_order_relaxed);
  }
  CallInfo last_call_of(int peer) const;

  /// Spins, then yields, then sleeps until `ready`, which depends on `peer`. Throws if any rank
  /// fails, if `peer` is gone, in a deadlock, or at the deadline.
  template <typename Ready>
  void wait(const CallInfo& call, int peer, const Ready& ready) {
    if (ready()) return;
    for (int spin = call.beside_compute != nullptr ? 0 : spins_; spin > 0; --spin) {
      relax();
      if (ready()) return;
    }
    wait_long(call, peer, std::cref(ready));
  }

  /// Call these after a sequentially consistent store of what is awaited.
  void wake(int peer) const {
    if (layout_.state().sleepers.load() != 0) ring(peer);
  }
  void wake_all() const {
    if (layout_.state().sleepers.load() != 0) ring_all();
  }

  /// The first failure of any rank ends the waits of all.
  void fail(const Error& error) const noexcept;
  /// Throws that failure, or an interrupt.
  void check_health(const CallInfo& call) const;
  void check_for_deaths(const CallInfo& call) const {
    check_presence(call, rank(), [] { return false; });
  }
  /// Names the rank that has not entered `call`, or has entered another in its place.
  Error blame(const CallInfo& call, double seconds) const;

 private:
  /// Looks before a wait gives up its core: a peer that is about to arrive costs no system call.
  static constexpr int kSpins = 400;

  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }

  std::size_t wide_slots_bytes() const { return 2 * ranks_ * kWideSlotBytes; }
  void wait_long(const CallInfo& call, int peer, const std::function<bool()>& ready);
  void throw_if_deadlocked(const CallInfo& call, const std::vector<int>& circle) const;
  void sleep_unless(const std::function<bool()>& ready) const;
  void check_presence(const CallInfo& call, int peer, const std::function<bool()>& ready) const;
  std::string whereabouts(int peer) const;
  void ring(int peer) const;
  void ring_all() const;

  TeamSetup setup_;
  int ranks_;
  std::shared_ptr<std::byte> memory_;
  Layout layout_;
  std::shared_ptr<std::byte> wide_slots_;
  int spins_ = 0;
};

}  // namespace weft::core::shm
