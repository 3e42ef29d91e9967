#pragma once

#include "profiler/bench/results.h"
#include "profiler/job/job.h"

namespace weft::bench {

/// Its run is named after the op, and has the results among its attributes.
struct Benchmark : job::Outcome {
  Settings settings;
  std::vector<Result> results;  ///< Of the points that were finished.
};

/// Does this process's part, as job::run() says, so the running program must be weft. Bad flags,
/// and what `precondition` throws, stop it before any call; a later fault is its `failure`.
std::optional<Benchmark> measure(const job::Flags& flags, const std::optional<Membership>& member,
                                 const std::function<void()>& precondition,
                                 const model::Progress& progress);

}  // namespace weft::bench
