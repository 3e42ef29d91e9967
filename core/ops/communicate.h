#pragma once

#include "core/runtime/group.h"
#include "core/runtime/range.h"

namespace weft::core {

/// Submits a call that is communication from start to end. See Group::submit.
template <typename Work>
void communicate(Communicator& comm, const CallInfo& call, Stream* stream, Work work,
                 std::span<const CallInfo> messages = {}) {
  comm.group().submit(
      call, stream,
      [work = std::move(work)](Workspace& workspace, const CallInfo& numbered) {
        const Range range(numbered, nvtx::Category::kCommunication);
        work(workspace, numbered);
      },
      messages);
}

}  // namespace weft::core
