#pragma once

#include "core/backends/connect.h"
#include "core/bootstrap/store_rendezvous.h"

namespace weft::core::tcp {

/// The message-passing back end over plain sockets, for launchers that are not MPI's.
Connection connect(const Options& options);
/// The same for ranks that have met in a store.
Connection connect(const Options& options, const StoreRendezvous& met);

}  // namespace weft::core::tcp
