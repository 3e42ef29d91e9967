#pragma once

#include <cstddef>
#include <functional>

namespace weft::system {

/// How many threads to work on: the cores that this process may use.
std::size_t worker_count();

/// Calls `work` on the caller's thread and on `threads` - 1 others, or on as many as can be
/// started: login nodes limit them. Returns, or rethrows an error, once all calls have ended.
void run_on_threads(std::size_t threads, const std::function<void()>& work);

/// Calls `job(index)` for each index below `count`, on the caller's thread and up to
/// worker_count() - 1 others. Once a job throws no other starts, and the error is rethrown.
void for_each_index(std::size_t count, const std::function<void(std::size_t)>& job);

}  // namespace weft::system
