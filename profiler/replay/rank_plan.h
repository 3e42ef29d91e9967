#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profiler/replay/plan/plan.h"

namespace weft::replay {

/// What one rank needs of a plan. Traces are read once, and each rank is handed its part.
struct RankPlan {
  std::vector<std::vector<int>> groups;
  std::vector<Signature> signatures;  ///< Those of signatures_of(), as its calls number them.
  std::vector<PlannedCall> calls;
};

/// The places in Plan::signatures that the rank's calls use, in rising order.
std::vector<std::uint32_t> signatures_of(const Plan& plan, int rank);

std::string pack_rank_plan(const Plan& plan, int rank);
RankPlan unpack_rank_plan(std::string_view bytes);

}  // namespace weft::replay
