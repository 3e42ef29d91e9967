#pragma once

#include <functional>
#include <vector>

#include "core/backends/shm/layout.h"

namespace weft::core::shm {

/// Finds ranks that wait for each other in a circle, as when one calls recv and the other
/// all_reduce. A long wait shows whom it waits for, and counts its fruitless checks. A circle is
/// certain once each of its ranks, still in the same wait, has checked after all had stopped.
class DeadlockWatch {
 public:
  DeadlockWatch(const Layout& layout, int rank, int ranks, int peer)
      : layout_(layout), rank_(rank), ranks_(ranks), peer_(peer) {}
  DeadlockWatch(const DeadlockWatch&) = delete;
  DeadlockWatch& operator=(const DeadlockWatch&) = delete;
  ~DeadlockWatch();

  /// Call it now and then. Returns the circle through this rank once it is certain.
  std::vector<int> check(const std::function<bool()>& ready);

 private:
  struct Observation {
    int rank;
    std::uint64_t state;
    std::uint64_t checks;
  };

  std::vector<Observation> follow_waits() const;

  const Layout& layout_;
  int rank_;
  int ranks_;
  int peer_;
  bool shown_ = false;
  std::vector<Observation> suspects_;
};

}  // namespace weft::core::shm
