#pragma once

#include <cstdint>
#include <string_view>

#include "profiler/replay/plan/draft.h"

namespace weft::replay {

/// Whether lower() takes this RecordedCall::op.
bool can_lower(std::string_view op);

/// Expresses the rank's next call in the library's ops and types, and returns its signature's
/// index. Throws Error(kBadInput) if the call contradicts itself or its group.
std::uint32_t lower(Draft& draft, int rank, const RecordedCall& recorded);

}  // namespace weft::replay
