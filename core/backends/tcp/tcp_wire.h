#pragma once

#include "core/backends/connect.h"

namespace weft::core::tcp {

/// The collectives of the back end mpi over plain sockets, for launchers that are not MPI's.
Connection connect(const Options& options);

}  // namespace weft::core::tcp
