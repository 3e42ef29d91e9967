#pragma once

#include "core/backends/connect.h"
#include "core/backends/mpi/wire.h"

namespace weft::core::mpi {

/// Joins all ranks of MPI_COMM_WORLD.
Connection connect(const Options& options);

/// The same collectives over any wire, as the back end `name`.
Connection connect_over(const std::shared_ptr<Wire>& wire, const char* name,
                        const Options& options);

}  // namespace weft::core::mpi
