#pragma once

#include <string_view>
#include <vector>

#include "profiler/analysis/steps.h"

namespace weft::analysis {

/// The steps of each of run.ranks in time order, with only what their ranges state.
std::vector<std::vector<Step>> find_step_ranges(const model::Run& run,
                                                const std::vector<RankWork>& work,
                                                std::string_view name);

/// Whether the steps are the forward passes of an inference server.
bool has_forward_passes(const model::Run& run, std::string_view name);

/// The steps of `weft bench` are separate measurements, not turns of a loop.
bool has_bench_steps(const model::Run& run, std::string_view name);

}  // namespace weft::analysis
