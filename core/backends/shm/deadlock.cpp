#include "core/backends/shm/deadlock.h"

#include <algorithm>

namespace weft::core::shm {
namespace {

// A wait's state is a number that tells it from the rank's other waits, then the peer plus one.
constexpr unsigned kPeerBits = 16;

}  // namespace

DeadlockWatch::~DeadlockWatch() {
  if (shown_) layout_.member(rank_).wait_state.store(0);
}

std::vector<DeadlockWatch::Observation> DeadlockWatch::follow_waits() const {
  std::vector<Observation> chain;
  for (int rank = rank_; rank >= 0 && std::ssize(chain) < ranks_;) {
    const std::uint64_t state = layout_.member(rank).wait_state.load();
    chain.push_back({rank, state, 0});
    rank = static_cast<int>(state % (1U << kPeerBits)) - 1;
    if (rank != rank_) continue;
    // Read last, so that later checks are known to follow all of the stops.
    for (Observation& seen : chain) seen.checks = layout_.member(seen.rank).wait_checks.load();
    return chain;
  }
  return {};
}

std::vector<int> DeadlockWatch::check(const std::function<bool()>& ready) {
  Member& own = layout_.member(rank_);
  if (ready()) return {};
  const std::uint64_t checks = own.wait_checks.fetch_add(1);
  if (!std::exchange(shown_, true)) own.wait_state.store(checks << kPeerBits | (peer_ + 1U));

  const std::vector<Observation> circle = follow_waits();
  const auto same_wait = [](const Observation& a, const Observation& b) {
    return a.state == b.state;
  };
  if (!std::equal(circle.begin(), circle.end(), suspects_.begin(), suspects_.end(), same_wait)) {
    suspects_ = circle;
  }
  std::vector<int> ranks;
  for (std::size_t index = 0; index < circle.size(); ++index) {
    // The first new check may have begun before the observation.
    if (circle[index].checks < suspects_[index].checks + 2) return {};
    ranks.push_back(circle[index].rank);
  }
  return ranks;
}

}  // namespace weft::core::shm
