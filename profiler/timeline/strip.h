#pragma once

#include "profiler/timeline/layout.h"

namespace weft::timeline {

/// A rank's summary row: its figures for the time in view, a band of compute, and under it a band
/// of communication, hatched where exposed. A partly busy pixel is paler.
void lay_out_strip(const RankLanes& rank, const Row& row, const Frame& frame, Scene& scene);

/// A whole percentage that never rounds to none or all: those near are "<1%" and ">99%".
std::string describe_share(double pct);

/// "41% of 7.2 ms hidden", or why there is no such figure.
std::string describe_overlap(const analysis::RankFigures& figures);

}  // namespace weft::timeline
