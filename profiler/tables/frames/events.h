#pragma once

#include "profiler/analysis/analysis.h"
#include "profiler/tables/frames/frame.h"

namespace weft::tables {

struct EventFilter {
  std::optional<std::string> category{};  ///< "kernel" is also early Kineto's "Kernel".
  bool with_args = false;
};

/// The selected events, in a batch for each rank, with the columns of SQL's `events`. Where a batch
/// has all of its rank's events, the times and links are the run's own memory, which `run_owner`
/// must keep alive. Throws Error(kAborted) once the analysis is asked to stop.
Frame events_frame(const analysis::Analysis& analysis, const EventFilter& filter,
                   const std::shared_ptr<const void>& run_owner);

}  // namespace weft::tables
