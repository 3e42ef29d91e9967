#pragma once

#include "profiler/analysis/collectives/collectives.h"
#include "storage/model/json_writer.h"

namespace weft::cli {

/// The fields `wait_pct`, `late_ranks`, `collective_totals`, `groups` and `notes`.
void write_collective_summary(model::JsonWriter& json, const model::Run& run,
                              const analysis::Collectives& all);

/// The field `collectives`. Times are on aligned clocks, from `origin_ns`.
void write_collectives(model::JsonWriter& json, const model::Run& run,
                       const analysis::Collectives& all, std::int64_t origin_ns);

}  // namespace weft::cli
