#pragma once

#include <functional>

#include "core/bootstrap/descriptor.h"
#include "core/runtime/call_info.h"
#include "weft/communicator.h"

/// The ranks of one host meet at an abstract Unix socket, named after the user and the job, where
/// rank 0 hands out a file. Both ends check that the other is the same user. No file is left
/// behind.
namespace weft::core {

struct Rendezvous {
  CallInfo call;  ///< Ranks whose `ranks` or `detail` differ are refused.
  std::string job;
  std::chrono::milliseconds timeout;
};

/// Rank 0's side. Returns once all others have taken `file`.
void host_meeting(const Rendezvous& rendezvous, int file);

/// Returns once all ranks have returned from `take`.
void join_meeting(const Rendezvous& rendezvous, const std::function<void(Descriptor file)>& take);

}  // namespace weft::core
