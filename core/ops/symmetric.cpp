#include "weft/symmetric.h"

#include <fmt/format.h>

#include "core/runtime/arguments.h"
#include "core/runtime/group.h"
#include "core/runtime/range.h"

namespace weft {

using core::CallInfo;
using core::Op;

namespace {

core::PeerMemory& peer_memory_for(Communicator& comm, const CallInfo& call) {
  core::Backend& backend = comm.group().workspace(call.device).backend();
  if (backend.peer_memory() == nullptr) {
    throw Error(ErrorCode::kUnavailable,
                fmt::format("{}: the back end '{}' shares no memory between ranks. Use ordinary "
                            "buffers, or a back end for one host.",
                            name_of(call.op), backend.name()));
  }
  return *backend.peer_memory();
}

CallInfo signal_call(Op op, const Communicator& comm, int peer, int channel, const Stream* stream) {
  require_rank(op, "peer", peer, comm.size());
  if (channel < 0 || channel >= kSignalChannels) {
    refuse(op, fmt::format("`channel` is {}, but the channels are 0 to {}.", channel,
                           kSignalChannels - 1));
  }
  return {.op = op, .device = stream ? stream->device() : Device::kHost, .peer = peer};
}

}  // namespace

SymmetricBuffer::SymmetricBuffer(Communicator& comm, std::size_t count, DType dtype, Device device)
    : local_(nullptr, count, dtype, device) {
  constexpr std::size_t kMaxElements = std::size_t{1} << 44U;
  if (count > kMaxElements) {
    refuse(Op::kAllocate, fmt::format("{} elements are more than any machine holds.", count));
  }
  const CallInfo call = call_on(Op::kAllocate, local_);
  core::PeerMemory& memory = peer_memory_for(comm, call);
  comm.group().submit(call, nullptr, [&](core::Workspace& workspace, const CallInfo& numbered) {
    const core::Range range(numbered, nvtx::Category::kCall);
    region_ = memory.allocate(numbered, local_.bytes());
    workspace.note_symmetric(numbered, region_);
  });
  local_.data = region_->bases.at(comm.rank());
}

Buffer SymmetricBuffer::peer(int rank) const {
  require_rank(Op::kAllocate, "rank", rank, static_cast<int>(region_->bases.size()));
  return {region_->bases[rank], local_.count, local_.dtype, local_.device};
}

void signal(Communicator& comm, int peer, int channel, Stream* stream) {
  const CallInfo call = signal_call(Op::kSignal, comm, peer, channel, stream);
  core::PeerMemory* const memory = &peer_memory_for(comm, call);
  comm.group().submit(call, stream, [=](core::Workspace& /*workspace*/, const CallInfo& numbered) {
    memory->signal(numbered, peer, channel);
  });
}

void wait_signal(Communicator& comm, int peer, int channel, Stream* stream) {
  const CallInfo call = signal_call(Op::kWaitSignal, comm, peer, channel, stream);
  core::PeerMemory* const memory = &peer_memory_for(comm, call);
  comm.group().submit(call, stream, [=](core::Workspace& /*workspace*/, const CallInfo& numbered) {
    const core::Range range(numbered, nvtx::Category::kCommunication);
    memory->wait(numbered, peer, channel);
  });
}

}  // namespace weft
