#pragma once

#include "profiler/analysis/work.h"

namespace weft::analysis {

/// When the rank's captures start, in time order. Empty or one for a single capture.
std::vector<std::int64_t> capture_starts(const model::LabelTable& labels, const model::Rank& rank);

void set_capture_starts(model::Rank& rank, const std::vector<std::int64_t>& starts_ns);

/// See RankWork::unprofiled.
IntervalSet find_unprofiled_time(const model::LabelTable& labels, const model::Rank& rank,
                                 const RankWork& work);

}  // namespace weft::analysis
