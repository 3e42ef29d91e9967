#pragma once

#include <string_view>

#include "profiler/analysis/steps/steps.h"

namespace weft::analysis {

/// Adds to a rank's steps, which have only what their ranges state.
using CompleteSteps = std::function<void(const RankView&, RankSteps&)>;

/// The steps of each of run.ranks in time order. `complete` sees each rank that has any.
Steps find_step_ranges(const Ranks& ranks, std::string_view name, const CompleteSteps& complete);

/// The steps of `weft bench` are separate measurements, not turns of a loop.
bool has_bench_steps(const model::Run& run, std::string_view name);

}  // namespace weft::analysis
