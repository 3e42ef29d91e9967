#pragma once

#include <cstdint>
#include <vector>

#include "profiler/analysis/analysis.h"
#include "profiler/analysis/roles/rules.h"

namespace weft::analysis {

/// The events of one label that got one verdict, over all ranks.
struct ClassedName {
  model::LabelId label = 0;
  Verdict verdict;
  std::int64_t calls = 0;
  std::int64_t total_ns = 0;
};

/// All that a rule could class: communication, compute, copies, then the rest; longest first.
std::vector<ClassedName> list_classes(const Analysis& analysis);

/// Says of each of the user's `rules` whether the figures follow it, or it classes nothing.
std::vector<model::Warning> describe_rules(const Rules& rules, const Analysis& analysis);

}  // namespace weft::analysis
