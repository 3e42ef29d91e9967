#include "profiler/system/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace weft::system {

std::size_t worker_count() {
  cpu_set_t cores;  // Too small for a machine of over 1,024.
  if (sched_getaffinity(0, sizeof cores, &cores) != 0)
    return std::max(std::thread::hardware_concurrency(), 1U);
  return static_cast<std::size_t>(CPU_COUNT(&cores));
}

void run_on_threads(std::size_t threads, const std::function<void()>& work) {
  std::vector<std::future<void>> helpers;
  try {
    while (helpers.size() + 1 < threads) helpers.push_back(std::async(std::launch::async, work));
  } catch (const std::system_error&) {
    // Fewer threads give the same result.
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

void for_each_index(std::size_t count, const std::function<void(std::size_t)>& job) {
  // Within a job that has many more beside it, further threads would find no free core.
  thread_local bool are_cores_busy = false;
  constexpr std::size_t kManyJobsPerCore = 4;
  const std::size_t cores = are_cores_busy ? 1 : worker_count();
  const bool fills_cores = are_cores_busy || count >= kManyJobsPerCore * cores;
  std::atomic<std::size_t> next = 0;
  run_on_threads(std::min(count, cores), [&] {
    const bool were_busy = std::exchange(are_cores_busy, fills_cores);
    try {
      for (std::size_t index = next++; index < count; index = next++) job(index);
      are_cores_busy = were_busy;
    } catch (...) {
      are_cores_busy = were_busy;
      next = count;
      throw;
    }
  });
}

}  // namespace weft::system
