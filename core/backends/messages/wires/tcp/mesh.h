#pragma once

#include <vector>

#include "core/bootstrap/descriptor.h"
#include "core/bootstrap/launcher.h"

namespace weft::core::tcp {

/// Collective and blocking. Returns a non-blocking socket to each other rank, by rank. Only
/// those that know the job's secret get in, and nothing listens afterwards.
std::vector<Descriptor> join_mesh(const Membership& membership, const Endpoint& meeting_point,
                                  std::chrono::milliseconds timeout);

/// What other hosts can call this one: its address on the way to MASTER_ADDR, or else its name.
std::string address_for_other_hosts();

}  // namespace weft::core::tcp
