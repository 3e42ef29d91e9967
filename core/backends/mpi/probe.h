#pragma once

#include "core/backend.h"
#include "core/backends/mpi/courier.h"

namespace weft::core::mpi {

/// Collective. Times a ring of all ranks. They all get the same figures, rounded to powers of two
/// so that most runs do too.
cost::Link probe_link(Courier& courier, const Call& call);

}  // namespace weft::core::mpi
