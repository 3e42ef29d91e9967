#pragma once

#include <vector>

#include "storage/sqlite/store.h"

namespace weft::source {

/// The rows of the store's derived tables, for each of run.ranks.
std::vector<store::RankSummary> summarise(const model::Run& run);

}  // namespace weft::source
