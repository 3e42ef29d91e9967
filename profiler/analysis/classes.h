#pragma once

#include <cstdint>
#include <vector>

#include "profiler/analysis/intervals.h"
#include "profiler/analysis/work.h"

namespace weft::analysis {

/// The events of one label that got one verdict, over all ranks.
struct ClassedName {
  model::LabelId label = 0;
  Verdict verdict;
  std::int64_t calls = 0;
  std::int64_t total_ns = 0;
};

/// All that a rule could class: communication, compute, copies, then the rest; longest first.
std::vector<ClassedName> list_classes(const model::Run& run, Interval window = kAllTime);

}  // namespace weft::analysis
