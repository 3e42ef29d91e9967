#pragma once

#include <functional>

#include "profiler/bench/results.h"
#include "profiler/bench/settings.h"
#include "storage/model/progress.h"
#include "weft/communicator.h"

namespace weft::bench {

/// How often the traced pass runs each form at each point: enough for a diff to see through noise.
inline constexpr int kTracedCalls = 7;

struct PassEvents {
  /// Gets each point's figures once they are known; all ranks get the same.
  std::function<void(const Result&)> on_result;
  std::function<void()> before_timing;  ///< May be empty.
  model::Progress progress;             ///< May be empty.
};

/// One rank's share of a benchmark, however the rank was started: a pass that checks, one that
/// emits NVTX ranges, and one that only times. Annotations are off afterwards. Collective.
void run_passes(Communicator& comm, const Settings& settings, const PassEvents& events);

}  // namespace weft::bench
