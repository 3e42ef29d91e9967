#pragma once

#include "core/backends/connect.h"

namespace weft::core::tcp {

/// The message-passing back end over plain sockets, for launchers that are not MPI's.
Connection connect(const Options& options);

}  // namespace weft::core::tcp
