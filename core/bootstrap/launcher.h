#pragma once

#include "weft/communicator.h"

namespace weft::core {

/// The options' membership, or else the launcher's. Throws Error(kInvalidArgument) if there is
/// none, if it makes no sense, or if the launcher says that the job spans hosts.
Membership membership_on_one_host(const Options& options);

}  // namespace weft::core
