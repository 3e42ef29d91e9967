// The back end `cuda`: the GPUs of one host, which read and write each other's memory.

#include <fmt/format.h>

#include <atomic>

#include "core/backends/cuda/algorithms.h"
#include "core/backends/cuda/peer_state.h"
#include "core/cuda/gpu_engine.h"
#include "core/runtime/gpu_backend.h"
#include "kernels/cuda/local.h"

namespace weft::core::p2p {
namespace {

static_assert(cuda::kMostRanks <= kernels::cuda::kMaxPeers &&
              kChannels <= kernels::cuda::kPeerChannels);

// Up to here, reading more costs less than a second barrier. An estimate, for NVLink.
constexpr std::size_t kOneShotTrafficBytes = std::size_t{1} << 20U;

class CudaBackend final : public GpuBackend, public PeerMemory {
 public:
  CudaBackend(const CallInfo& call, const GpuPlacement& placement)
      : placement_(placement),
        memory_(*placement.host, placement.device),
        engine_(cuda::make_engine()),
        peer_state_(call, memory_, placement.device, placement.timeout) {}

  const char* name() const override { return "cuda"; }
  Engine& engine() override { return *engine_; }
  cost::Link link() const override { return cost::kCudaLink; }
  PeerMemory* peer_memory() override { return this; }

  void check_health(const CallInfo& call) override {
    peer_state_.check_health();
    if (GpuBackend* const nccl = connected_nccl_) nccl->check_health(call);
  }

  std::optional<CallInfo> failed_call() const override { return peer_state_.failed_call(); }

  void abort(const Error& error) noexcept override {
    peer_state_.abort(error);
    if (GpuBackend* const nccl = connected_nccl_) nccl->abort(error);
  }

  void agree(const CallInfo& call) override { barrier(call); }
  void barrier(const CallInfo& call) override { run_round(peers(call), {}, call.stream); }

  void all_reduce(const CallInfo& call, ConstBuffer in, Buffer out, const void* bias,
                  AllReduceAlgorithm algorithm) override {
    if (placement_.may_use_nccl && algorithm == AllReduceAlgorithm::kAuto &&
        !is_bitwise(*call.reduce_op) && in.bytes() > kernels::cuda::kStageBytes) {
      // More than one round would copy, meet and reduce in turn. NCCL overlaps those, and can
      // reduce in the switch.
      if (!nccl_) connected_nccl_ = (nccl_ = nccl::connect(call, placement_)).get();
      agree(call);
      return nccl_->all_reduce(call, in, out, bias, algorithm);
    }
    const bool is_small = call.ranks <= 2 || in.bytes() * (call.ranks - 1) <= kOneShotTrafficBytes;
    if (algorithm == AllReduceAlgorithm::kOneShot ||
        (algorithm == AllReduceAlgorithm::kAuto && is_small)) {
      all_reduce_one_shot(peers(call), call, in, out, bias);
    } else {
      all_reduce_two_shot(peers(call), call, in, out, bias);
    }
  }

  void all_gather(const CallInfo& call, ConstBuffer in, Buffer out) override {
    p2p::all_gather(peers(call), call, in, out);
  }

  void reduce_scatter(const CallInfo& call, ConstBuffer in, Buffer out) override {
    p2p::reduce_scatter(peers(call), call, in, out);
  }

  void broadcast(const CallInfo& call, ConstBuffer in, Buffer out) override {
    p2p::broadcast(peers(call), call, in, out);
  }

  void reduce(const CallInfo& call, ConstBuffer in, Buffer out) override {
    all_reduce_one_shot(peers(call), call, in, out, nullptr);
  }

  void all_to_all(const CallInfo& call, std::span<const ConstBuffer> ins,
                  std::span<const Buffer> outs) override {
    agree(call);
    const Move own{outs[call.rank].data, ins[call.rank].data, ins[call.rank].bytes()};
    engine_->copy_all(call, {&own, 1});
    exchange_with_others(call, ins, outs);
  }

  void exchange(const CallInfo& call, std::span<const Send> sends,
                std::span<const Recv> recvs) override {
    p2p::exchange(peers(call), call, sends, recvs);
  }

  std::shared_ptr<SymmetricRegion> allocate(const CallInfo& call, std::size_t bytes) override {
    return memory_.allocate(call, bytes, bytes);
  }

  void signal(const CallInfo& call, int peer, int channel) override {
    signal_peer(peers(call), peer, channel, call.stream);
  }

  void wait(const CallInfo& call, int peer, int channel) override {
    wait_for_peer(peers(call), peer, channel, call.stream);
  }

  void copy(const CallInfo& call, int /*sender*/, const Move& move) override {
    if (move.bytes == 0) return;
    check(cudaMemcpyAsync(move.to, move.from, move.bytes, cudaMemcpyDeviceToDevice,
                          static_cast<cudaStream_t>(call.stream)),
          "copy between GPUs");
  }

 private:
  Peers peers(const CallInfo& call) const {
    peer_state_.check_health();
    return peer_state_.peers_for(call);
  }

  GpuPlacement placement_;
  IpcMemory memory_;
  std::unique_ptr<Engine> engine_;
  PeerState peer_state_;
  std::unique_ptr<GpuBackend> nccl_;
  std::atomic<GpuBackend*> connected_nccl_ = nullptr;  // For the threads that wait.
};

}  // namespace
}  // namespace weft::core::p2p

namespace weft::core::cuda {

std::unique_ptr<GpuBackend> connect(const CallInfo& call, const GpuPlacement& placement) {
  if (call.ranks > kMostRanks || placement.host->peer_memory() == nullptr) {
    throw call_error(call, ErrorCode::kUnavailable,
                     fmt::format("the back end cuda joins at most {} ranks, on one host. Use nccl.",
                                 kMostRanks));
  }
  kernels::cuda::load_local_kernels();
  kernels::cuda::load_round_kernels();
  kernels::cuda::load_message_kernels();
  return std::make_unique<p2p::CudaBackend>(call, placement);
}

}  // namespace weft::core::cuda
