#pragma once

#include <string_view>
#include <vector>

#include "profiler/analysis/steps/steps.h"

/// How long steps last. `name` is that of find_steps().
namespace weft::analysis {

/// The stream that computes most. It runs the steps in order, while others may prefetch.
model::TrackId main_stream_of(const RankView& view);

/// Sets each step's `has_next` and `owns_until_ns`.
void chain_steps(const RankView& view, std::string_view name, bool is_loop, RankSteps& found);

/// Sets each step's `time` and `is_whole`, once its work is known.
void time_steps(const RankView& view, std::string_view name, RankSteps& found);

/// A step's number and time depend on its neighbours. An export that leaves those out keeps in the
/// rank's attributes what is known of the steps that stay.
void pin_steps(model::Attributes& attributes, std::string_view name, const std::vector<Step>& kept);

/// For an export that cuts the step ranges.
void unpin_steps(model::Attributes& attributes);

}  // namespace weft::analysis
