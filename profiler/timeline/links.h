#pragma once

#include "profiler/timeline/marks.h"

namespace weft::timeline {

/// The arrows of one event: from its launch, or to the work that it launched. For a piece of a
/// fused op, also from each of its rank's chunks in that op to the chunk's other end.
std::vector<Link> find_links(const Timeline& timeline, EventRef event);

/// The arrows of a fused op's chunks on its first rank. Other collectives have none.
std::vector<Link> find_links(const Timeline& timeline, const analysis::Collectives& collectives,
                             const analysis::Collective& collective);

}  // namespace weft::timeline
