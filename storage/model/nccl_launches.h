#pragma once

#include <unordered_map>
#include <vector>

#include "storage/model/run.h"

namespace weft::model {

/// With a non-blocking communicator, NCCL launches a call's kernels from a new thread, often after
/// the call has returned. Given the `launches` of all NCCL kernels, this returns for those made on
/// such a thread the NVTX range of the call, or of the ncclGroupEnd, that asked for them.
std::unordered_map<EventId, EventId> find_nccl_callers(const std::vector<Track>& tracks,
                                                       const Events& events,
                                                       const LabelTable& labels,
                                                       std::vector<EventId> launches);

}  // namespace weft::model
