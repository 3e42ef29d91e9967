#pragma once

#include "profiler/calls/evidence.h"

namespace weft::readers {

/// The group that init_process_group() makes, which has every rank.
bool is_default_group(const calls::DumpedGroup& group);

/// Keeps only the groups in `order`, which must have all that are used, and sorts them by name.
void keep_groups(std::vector<std::uint32_t> order, calls::Evidence& evidence);

/// Raises the number of ranks to what the dumps show, gives members to the groups that list none,
/// and drops the messages whose peer is then unknown.
void complete_members(calls::Evidence& evidence);

}  // namespace weft::readers
