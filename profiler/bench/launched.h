#pragma once

#include "profiler/bench/launch.h"

/// Runs this process as one rank of a job that mpirun, torchrun or srun started. The ranks share
/// nothing but their communicator: each captures itself, and rank 0 gathers the spools.
namespace weft::bench {

/// Any bytes, of a length that the receiver need not know.
void send_text(Communicator& comm, const std::string& text, int peer);
std::string receive_text(Communicator& comm, int peer);

struct LaunchedJob {
  Membership member;
  Options options;
  bool capture = true;
  /// Rank 0 runs it first. If it throws, so does rank 0, and the others leave quietly.
  std::function<void()> precondition;
};

/// `checkpoint` is collective, and hands rank 0 the trace so far: after a fault nothing can travel.
using LaunchedBody = std::function<void(Communicator& comm, std::ostream& output,
                                        const std::function<void()>& checkpoint)>;

/// Rank 0 gets the outcome. The others get nothing, and throw if the job failed. Call it before any
/// NVTX call or thread.
std::optional<JobOutcome> join_launched_job(const LaunchedJob& job, const LaunchedBody& body);

}  // namespace weft::bench
