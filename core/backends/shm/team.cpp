#include "core/backends/shm/team.h"

#include <fmt/format.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

#include <climits>

#include "core/backends/shm/deadlock.h"
#include "core/hang/rank_dump.h"
#include "core/runtime/interrupt.h"

namespace weft::core::shm {
namespace {

using Clock = std::chrono::steady_clock;

// Waking from a futex takes several microseconds, so shorter waits only yield.
constexpr auto kYieldTime = std::chrono::microseconds(200);
// How often a sleeper looks for dead peers.
constexpr auto kCheckPeriod = std::chrono::milliseconds(50);

}  // namespace

Team::Team(const CallInfo& call, TeamSetup setup)
    : setup_(std::move(setup)),
      ranks_(static_cast<int>(setup_.world_ranks.size())),
      memory_(setup_.arena->map(call, setup_.offset, Layout::bytes(ranks_))),
      layout_(memory_.get(), ranks_) {}

Team::~Team() {
  layout_.member(rank()).has_left.store(true);
  wake_all();
  if (layout_.state().departures.fetch_add(1) + 1 < ranks_) return;
  // The last to leave frees the group's memory, since the arena may live on for other groups.
  for (int from = 0; from < ranks_; ++from) {
    for (int to = 0; to < ranks_; ++to) {
      if (const auto place = layout_.pipe(from, to).place) setup_.arena->release(place, kRingBytes);
    }
  }
  if (const auto place = layout_.state().wide_slots_place)
    setup_.arena->release(place, wide_slots_bytes());
  setup_.arena->release(setup_.offset, round_up(Layout::bytes(ranks_), kPageBytes));
}

void Team::reserve_wide_slots(const CallInfo& call) const {
  const std::uint64_t place = setup_.arena->reserve(call, wide_slots_bytes());
  setup_.arena->commit(call, place, wide_slots_bytes());
  layout_.state().wide_slots_place = place;
}

void Team::map_wide_slots(const CallInfo& call) {
  wide_slots_ = setup_.arena->map(call, layout_.state().wide_slots_place, wide_slots_bytes());
}

CallInfo Team::last_call_of(int peer) const {
  const Member& member = layout_.member(peer);
  CallInfo call = unpack_kind(member.call_kind.load(std::memory_order_relaxed));
  call.sequence = member.call_sequence.load(std::memory_order_relaxed);
  call.bytes = member.call_bytes.load(std::memory_order_relaxed);
  return call;
}

std::string Team::whereabouts(int peer) const {
  const CallInfo last = last_call_of(peer);
  return last.sequence == 0 ? "it has made no call yet" : "it last entered " + describe(last);
}

Error Team::blame(const CallInfo& call, double seconds) const {
  for (int peer = 0; peer < ranks_; ++peer) {
    const CallInfo theirs = last_call_of(peer);
    if (is_collective(call.op) ? theirs.sequence < call.sequence : peer == call.peer) {
      return timeout_error(call, peer, seconds, whereabouts(peer));
    }
    const bool differs = pack_kind(theirs) != pack_kind(call) ||
                         (has_common_size(call.op) && theirs.bytes != call.bytes);
    if (is_collective(call.op) && theirs.sequence == call.sequence && differs) {
      return mismatch_error(call, peer, theirs);
    }
  }
  return unfinished_error(call, seconds);
}

void Team::throw_if_deadlocked(const CallInfo& call, const std::vector<int>& circle) const {
  if (circle.empty()) return;
  std::string places;
  for (const int peer : circle) {
    places += fmt::format("{}rank {} in {}", places.empty() ? "" : ", ", peer,
                          describe(last_call_of(peer)));
  }
  throw call_error(call, ErrorCode::kMismatch,
                   fmt::format("these ranks wait for each other: {}. All ranks must make matching "
                               "calls in the same order; ranks that both send use send_recv().",
                               places));
}

void Team::wait_long(const CallInfo& call, int peer, const std::function<bool()>& ready) {
  const auto start = Clock::now();
  while (call.beside_compute == nullptr && Clock::now() - start < kYieldTime) {
    sched_yield();
    if (ready()) return;
  }
  auto next_check = start + kCheckPeriod;
  DeadlockWatch watch(layout_, rank(), ranks_, peer);
  while (!ready()) {
    check_health(call);
    const auto now = Clock::now();
    if (now >= next_check || layout_.member(peer).has_left) {
      check_presence(call, peer, ready);
      next_check = now + kCheckPeriod;
      throw_if_deadlocked(call, watch.check(ready));
    }
    RankDump::write_if_asked(now - start, setup_.timeout);
    if (now - start > setup_.timeout && !ready()) {
      throw timeout_error(call, peer, std::chrono::duration<double>(setup_.timeout).count(),
                          whereabouts(peer));
    }
    sleep_unless(ready);
  }
}

void Team::sleep_unless(const std::function<bool()>& ready) const {
  Member& own = layout_.member(rank());
  const std::uint32_t rings = own.doorbell.load();
  own.sleepers.fetch_add(1);
  layout_.state().sleepers.fetch_add(1);
  if (!ready() && layout_.state().failure_written.load() == 0) {
    const timespec period{0, std::chrono::nanoseconds(kCheckPeriod).count()};
    syscall(SYS_futex, &own.doorbell, FUTEX_WAIT, rings, &period, nullptr, 0);
  }
  layout_.state().sleepers.fetch_sub(1);
  own.sleepers.fetch_sub(1);
}

// A rank that died fails the group even if this one is waiting for another. One that left in good
// order does so only if it is awaited.
void Team::check_presence(const CallInfo& call, int peer,
                          const std::function<bool()>& ready) const {
  for (int other = 0; other < ranks_; ++other) {
    const bool alive = setup_.arena->is_alive(setup_.world_ranks[other]);
    const bool left = layout_.member(other).has_left;
    if (left ? other != peer : alive) continue;
    if (ready()) return;
    check_health(call);
    throw call_error(
        call, ErrorCode::kPeerFailed,
        left ? fmt::format("rank {} has closed its communicator ({}). All ranks must make the "
                           "same calls.",
                           other, whereabouts(other))
             : fmt::format("rank {} has died ({}). Its own output or exit status may say why.",
                           other, whereabouts(other)));
  }
}

void Team::ring(int peer) const {
  Member& member = layout_.member(peer);
  if (member.sleepers.load() == 0) return;
  member.doorbell.fetch_add(1);
  syscall(SYS_futex, &member.doorbell, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

void Team::ring_all() const {
  for (int peer = 0; peer < ranks_; ++peer) ring(peer);
}

void Team::fail(const Error& error) const noexcept {
  GroupState& state = layout_.state();
  if (state.failure_claimed.exchange(1) != 0) return;
  state.failed_rank = rank();
  state.failure_code = error.code();
  std::string_view(error.what())
      .copy(state.failure_message.data(), state.failure_message.size() - 1);
  state.failure_written.store(1);
  wake_all();
}

void Team::check_health(const CallInfo& call) const {
  check_interrupt(call);
  const GroupState& state = layout_.state();
  if (state.failure_written.load() == 0) return;
  const ErrorCode code = state.failure_code;
  if (state.failed_rank == rank()) throw Error(code, state.failure_message.data());
  const bool concerns_all = code == ErrorCode::kMismatch || code == ErrorCode::kTimeout;
  throw call_error(call, concerns_all ? code : ErrorCode::kPeerFailed,
                   fmt::format("stopped by {}", state.failure_message.data()));
}

}  // namespace weft::core::shm
