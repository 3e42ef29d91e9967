#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

namespace weft::analysis {

/// Calls `job(index)` for each index below `count`, on several threads. Rethrows what a job threw.
template <typename Job>
void for_each_index(std::size_t count, const Job& job) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) job(index);
  };
  const auto threads = std::min<std::size_t>({count, std::thread::hardware_concurrency(), 16});
  std::vector<std::future<void>> helpers;
  for (std::size_t started = 1; started < threads; ++started) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace weft::analysis
