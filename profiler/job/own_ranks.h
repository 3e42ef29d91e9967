#pragma once

#include "profiler/job/job.h"
#include "profiler/record/session.h"

/// The ranks that weft starts itself. They and their starter talk through files in the session's
/// folder, which outlast a rank that dies.
namespace weft::job {

/// Waits for all of them. The outcome has their reports and their failure, and no run yet.
Outcome start_own_ranks(const Job& job, int ranks, const record::Session& session, bool capture);

/// Whether this process is such a rank. Only then may it call the others below.
bool has_starter();
Rank own_rank(Communicator& comm);
/// Leaves an error for the starter to tell.
void tell_starter(const Error& error);

}  // namespace weft::job
