#pragma once

#include <string_view>
#include <vector>

#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/findings/rank_view.h"

/// The analyses, for a caller that runs several: they share each rank's activity and launches.
namespace weft::analysis {

/// One for each of run.ranks.
std::vector<RankView> view_ranks(const model::Run& run, const std::vector<RankWork>& work);

std::vector<RankSteps> find_steps(const model::Run& run, const std::vector<RankWork>& work,
                                  const std::vector<RankView>& views, std::string_view name);

struct StepsAndCollectives {
  std::vector<RankSteps> steps;
  Collectives collectives;
};

/// find_steps() and find_collectives(), side by side as far as they can be.
StepsAndCollectives find_steps_and_collectives(const model::Run& run,
                                               const std::vector<RankWork>& work,
                                               const std::vector<RankView>& views,
                                               std::string_view step_name);

/// Gives each view `window`, which is on aligned clocks.
void set_window(std::vector<RankView>& views, const Collectives& collectives, Interval window);

}  // namespace weft::analysis
