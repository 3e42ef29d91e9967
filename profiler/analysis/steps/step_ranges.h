#pragma once

#include <string_view>

#include "profiler/analysis/steps/steps.h"

namespace weft::analysis {

/// The steps of each of run.ranks in time order, with only what their ranges state.
Steps find_step_ranges(const RankViews& ranks, std::string_view name);

/// The steps of `weft bench` are separate measurements, not turns of a loop.
bool has_bench_steps(const model::Run& run, std::string_view name);

}  // namespace weft::analysis
