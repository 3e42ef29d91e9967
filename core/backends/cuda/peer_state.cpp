#include "core/backends/cuda/peer_state.h"

#include <fmt/format.h>

#include <atomic>

namespace weft::core::p2p {

using kernels::cuda::CallMark;
using kernels::cuda::Cause;
using kernels::cuda::Control;
using kernels::cuda::Exchange;
using kernels::cuda::Failure;
using kernels::cuda::Health;

namespace {

// Never freed: queued kernels may still read it, and freeing would wait for the whole GPU.
Health* make_health() {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, sizeof(Health), cudaHostAllocMapped | cudaHostAllocPortable),
        "allocate pinned memory");
  return new (memory) Health{};
}

CallInfo call_of(const CallMark& mark) {
  CallInfo call = unpack_kind(mark.kind);
  call.sequence = mark.sequence;
  call.bytes = mark.bytes;
  return call;
}

std::string message_text(std::uint64_t tag) {
  return fmt::format("{} bytes of {}", Exchange::bytes_of(tag), name_of(Exchange::type_of(tag)));
}

// As on the host, where the same news may arrive first.
ErrorCode code_of_hearsay(Cause cause) {
  if (cause == Cause::kAborted) return ErrorCode::kPeerFailed;
  return cause == Cause::kTimeout ? ErrorCode::kTimeout : ErrorCode::kMismatch;
}

std::string hearsay(Failure failure) {
  if (failure.cause == Cause::kAborted) return "it aborted the communicator";
  if (failure.cause == Cause::kTimeout) {
    return fmt::format("it had nothing from rank {} by its deadline", failure.peer);
  }
  return fmt::format("its call did not match that of rank {}", failure.peer);
}

}  // namespace

PeerState::PeerState(const CallInfo& call, IpcMemory& memory, int device,
                     std::chrono::milliseconds timeout)
    : device_(device),
      health_(make_health()),
      region_(memory.allocate(call, kernels::cuda::shared_bytes(call.ranks), sizeof(Control))) {
  for (int rank = 0; rank < call.ranks; ++rank) {
    peers_.controls.at(rank) = reinterpret_cast<Control*>(region_->bases[rank]);
  }
  void* on_device = nullptr;
  check(cudaHostGetDevicePointer(&on_device, health_, 0), "map pinned memory");
  peers_.health = static_cast<Health*>(on_device);
  peers_.timeout_ns = std::chrono::nanoseconds(timeout).count();
  peers_.rank = call.rank;
  peers_.ranks = call.ranks;
}

kernels::cuda::Peers PeerState::peers_for(const CallInfo& call) const {
  kernels::cuda::Peers peers = peers_;
  peers.call = {signature(call), pack_kind(call), call.sequence, call.bytes};
  return peers;
}

void PeerState::abort(const Error& error) noexcept {
  const std::lock_guard lock(mutex_);
  if (abort_reason_) return;
  abort_reason_ = error;
  std::atomic_ref(health_->abort) = Failure{Cause::kAborted, peers_.rank, peers_.rank}.pack();
  // A kernel that failed has told the others already, and more exactly.
  if (std::atomic_ref(health_->failure) != 0) return;
  const ScopedDevice visit(device_);
  for (int rank = 0; rank < peers_.ranks; ++rank) {
    cudaMemcpyAsync(&peers_.controls[rank]->failure, &health_->abort, sizeof(health_->abort),
                    cudaMemcpyDefault, alarm_stream_.get());
  }
}

void PeerState::check_health() const {
  const std::uint64_t word = std::atomic_ref(health_->failure);
  if (word != 0) throw explain(Failure::unpack(word));
}

std::optional<CallInfo> PeerState::failed_call() const {
  if (std::atomic_ref(health_->failure) == 0) return std::nullopt;
  return call_of(health_->own);
}

Error PeerState::explain(Failure failure) const {
  CallInfo call = call_of(health_->own);
  call.rank = peers_.rank;
  call.ranks = peers_.ranks;
  if (failure.finder != call.rank) {
    return call_error(call, code_of_hearsay(failure.cause),
                      fmt::format("rank {} failed: {}. See its own message for the cure.",
                                  failure.finder, hearsay(failure)));
  }
  switch (failure.cause) {
    case Cause::kTimeout:
      return timeout_error(call, failure.peer, static_cast<double>(peers_.timeout_ns) / 1e9, "");
    case Cause::kOtherCall:
      return mismatch_error(call, failure.peer, call_of(health_->theirs));
    case Cause::kOtherMessage:
      return call_error(
          call, ErrorCode::kMismatch,
          fmt::format("rank {} sent {}, but this rank expects {}. Both ends must give "
                      "the same type and count.",
                      failure.peer, message_text(health_->theirs.signature),
                      message_text(health_->own.signature)));
    default:
      const std::lock_guard lock(mutex_);
      return abort_reason_.value_or(call_error(call, ErrorCode::kAborted, "aborted."));
  }
}

}  // namespace weft::core::p2p
