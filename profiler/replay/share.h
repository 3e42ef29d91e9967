#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profiler/replay/plan/plan.h"

namespace weft::replay {

/// What one rank needs of a plan. Traces are read once, and each rank is handed its share.
struct Share {
  std::vector<std::vector<int>> groups;
  std::vector<Signature> signatures;
  std::vector<Call> calls;
};

std::string pack_share(const Plan& plan, int rank);
Share unpack_share(std::string_view bytes);

}  // namespace weft::replay
