
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "profiler/import/chrome/event_batch.h"

namespace weft::readers {

/// Settles what only a whole file can tell of one rank's times: which are impossible, and which
/// begin belongs to which end. Then adds `base_ns`. Warnings and labels go to `run`, and
/// `offset_of` gives an event's place in the file.
void settle_times(model::Events& events, std::vector<RangeEdge> edges, std::int64_t base_ns,
                  const std::function<std::uint64_t(std::size_t)>& offset_of, model::Run& run);

}  // namespace weft::readers
