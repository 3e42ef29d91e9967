#pragma once

#include <chrono>
#include <thread>

#include "profiler/bench/benchmark.h"

namespace weft::cli {

/// All ranks of a launcher meet the same bad flag, and rank 0 tells it. The others linger, because
/// the launcher ends every rank once one has failed.
inline bool leave_bad_usage_to_rank_zero() {
  if (!bench::is_later_rank()) return false;
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return true;
}

}  // namespace weft::cli
