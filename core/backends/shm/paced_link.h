#pragma once

#include "core/backends/shm/team.h"

namespace weft::core::shm {

/// Makes transfers take as long as they would on a slower link, by sleeping. Each rank has one
/// outgoing link, on which its transfers queue.
class PacedLink {
 public:
  /// A rate of 0 turns it off.
  PacedLink(const Team& team, double bytes_per_s) : team_(team), bytes_per_s_(bytes_per_s) {}

  bool is_on() const { return bytes_per_s_ > 0; }
  double bytes_per_s() const { return bytes_per_s_; }

  /// Queues `bytes` on the link of `sender`, and returns when they will have left it.
  std::int64_t book(int sender, std::size_t bytes) const;
  void sleep_until(const CallInfo& call, std::int64_t monotonic_ns) const;

 private:
  const Team& team_;
  double bytes_per_s_;
};

}  // namespace weft::core::shm
