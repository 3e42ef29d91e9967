#pragma once

#include <vector>

#include "profiler/export/arrangement.h"

namespace weft::writers {

constexpr bool is_flow(model::Phase phase) {
  return phase == model::Phase::kFlowStart || phase == model::Phase::kFlowStep ||
         phase == model::Phase::kFlowEnd;
}

/// An arrow from each launch to its work, and the source's own flows that have both ends. They
/// join slices, not tracks, and so follow a slice into any lane. They have no ids yet.
std::vector<ViewerFlow> find_flows(const analysis::RankView& view);

}  // namespace weft::writers
