#pragma once

#include "profiler/analysis/hang/blame.h"

namespace weft::hang {

/// "rank 3", "ranks 0-2, 5".
std::string ranks_phrase(const std::vector<int>& ranks);

/// The entry, with the state of a finished call.
Call call_of(const StoppedJob& job, CallId id);

/// The same, but where a rank left only its counters, as a member that tells the op made it.
Call known_call_of(const StoppedJob& job, CallId id);

/// `groups` are those of the job's evidence.
Fault fault_of(const StoppedJob& job, const std::vector<Group>& groups, const Blame& blame);

}  // namespace weft::hang
