#pragma once

#include "core/backends/messages/exchanger.h"
#include "core/runtime/backend.h"

namespace weft::core::messages {

/// Collective. Times a ring of all ranks. They all get the same figures, rounded to powers of two
/// so that most runs do too.
cost::Link probe_link(Exchanger& exchanger, const CallInfo& call);

}  // namespace weft::core::messages
