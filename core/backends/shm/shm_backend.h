#pragma once

#include "core/backends/connect.h"

namespace weft::core::shm {

/// Joins the processes, or threads, of one host.
Connection connect(const Membership& membership, const Options& options);

}  // namespace weft::core::shm
