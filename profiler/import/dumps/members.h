#pragma once

#include <set>

#include "profiler/calls/evidence.h"

namespace weft::readers {

/// The group that init_process_group() makes, which has every rank.
bool is_default_group(const calls::DumpedGroup& group);

/// For groups whose members number one collective differently. Each member's are numbered anew from
/// the last that it finished together with all others, and the earlier ones are dropped.
void line_up_collectives(const std::set<std::uint32_t>& groups, calls::Evidence& evidence);

/// Keeps only the groups in `order`, which must have all that are used, and sorts them by name.
void keep_groups(std::vector<std::uint32_t> order, calls::Evidence& evidence);

/// Raises the number of ranks to what the dumps show, gives members to the groups that list none,
/// and drops the messages whose peer is then unknown.
void complete_members(calls::Evidence& evidence);

}  // namespace weft::readers
