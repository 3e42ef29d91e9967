#pragma once

#include <string_view>
#include <vector>

#include "profiler/analysis/steps.h"

/// How long steps last. `name` is that of find_steps().
namespace weft::analysis {

/// Sets each step's `has_next` and `owns_until_ns`.
void chain_steps(const model::Rank& rank, const std::vector<std::int64_t>& capture_starts_ns,
                 std::string_view name, bool is_loop, RankSteps& found);

/// Sets each step's `time` and `is_whole`, once its work is known.
void time_steps(const model::Rank& rank, const RankWork& work, std::string_view name,
                RankSteps& found);

/// A step's number and time depend on its neighbours. Before those are removed from a rank, this
/// writes down in its attributes what is known of the steps that stay.
void pin_steps(model::Rank& rank, std::string_view name, const std::vector<Step>& kept);

/// For a rank whose step ranges are about to be cut.
void unpin_steps(model::Attributes& attributes);

}  // namespace weft::analysis
