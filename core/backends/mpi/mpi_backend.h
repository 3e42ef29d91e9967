#pragma once

#include "core/backends/connect.h"

namespace weft::core::mpi {

/// Joins all ranks of MPI_COMM_WORLD.
Connection connect(const Options& options);

}  // namespace weft::core::mpi
