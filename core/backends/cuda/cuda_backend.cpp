#include "core/backends/cuda/cuda_backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/backends/cuda/algorithms.h"
#include "core/backends/cuda/crew.h"
#include "kernels/cuda/local.h"

namespace weft::core::p2p {
namespace {

static_assert(kMaxRanks <= kernels::cuda::kMaxPeers && kChannels <= kernels::cuda::kPeerChannels);

// Up to here, reading more costs less than a second meeting. An estimate, for NVLink.
constexpr std::size_t kOneShotTrafficBytes = std::size_t{1} << 20U;

class CudaBackend final : public Backend, public PeerMemory {
 public:
  CudaBackend(const Call& call, std::unique_ptr<Backend> host, Settings settings,
              const IpcMemory* parent)
      : settings_(std::move(settings)),
        memory_(std::move(host), settings_.device, parent),
        engine_(settings_.make_engine()),
        crew_(call, memory_, settings_.device, settings_.timeout) {}

  const char* name() const override { return "cuda"; }
  Engine& engine() override { return *engine_; }
  LinkCosts link() const override { return {.bytes_per_s = 200e9, .latency_s = 8e-6}; }
  PeerMemory* peer_memory() override { return this; }
  void check_health() override { crew_.check_health(); }

  void abort(const Error& error) noexcept override {
    crew_.abort(error);
    memory_.host().abort(error);
  }

  void agree(const Call& call) override { barrier(call); }
  void barrier(const Call& call) override { run_round(peers(call), {}, call.stream); }

  void all_reduce(const Call& call, ConstBuffer in, Buffer out, const void* bias,
                  AllReduceAlgorithm algorithm) override {
    const bool is_small = call.ranks <= 2 || in.bytes() * (call.ranks - 1) <= kOneShotTrafficBytes;
    if (algorithm == AllReduceAlgorithm::kOneShot ||
        (algorithm == AllReduceAlgorithm::kAuto && is_small)) {
      all_reduce_one_shot(peers(call), call, in, out, bias);
    } else {
      all_reduce_two_shot(peers(call), call, in, out, bias);
    }
  }

  void all_gather(const Call& call, ConstBuffer in, Buffer out) override {
    p2p::all_gather(peers(call), call, in, out);
  }

  void reduce_scatter(const Call& call, ConstBuffer in, Buffer out) override {
    p2p::reduce_scatter(peers(call), call, in, out);
  }

  void broadcast(const Call& call, ConstBuffer in, Buffer out) override {
    p2p::broadcast(peers(call), call, in, out);
  }

  void reduce(const Call& call, ConstBuffer in, Buffer out) override {
    all_reduce_one_shot(peers(call), call, in, out, nullptr);
  }

  void all_to_all(const Call& call, std::span<const ConstBuffer> ins,
                  std::span<const Buffer> outs) override {
    agree(call);
    const Move own{outs[call.rank].data, ins[call.rank].data, ins[call.rank].bytes()};
    engine_->copy_all(call, {&own, 1});
    std::vector<Send> sends;
    std::vector<Recv> recvs;
    for (int peer = 0; peer < call.ranks; ++peer) {
      if (peer == call.rank) continue;
      sends.push_back({ins[peer], peer});
      recvs.push_back({outs[peer], peer});
    }
    exchange(call, sends, recvs);
  }

  void exchange(const Call& call, std::span<const Send> sends,
                std::span<const Recv> recvs) override {
    p2p::exchange(peers(call), call, sends, recvs);
  }

  std::unique_ptr<Backend> split(const Call& call, const std::vector<int>& members) override {
    std::unique_ptr<Backend> host = memory_.host().split(call, members);
    if (members.empty()) return nullptr;
    Call within = call;
    within.rank =
        static_cast<int>(std::find(members.begin(), members.end(), call.rank) - members.begin());
    within.ranks = static_cast<int>(members.size());
    return std::make_unique<CudaBackend>(within, std::move(host), settings_, &memory_);
  }

  std::shared_ptr<SymmetricRegion> allocate(const Call& call, std::size_t bytes) override {
    return memory_.allocate(call, bytes, bytes);
  }

  void signal(const Call& call, int peer, int channel) override {
    signal_peer(peers(call), peer, channel, call.stream);
  }

  void wait(const Call& call, int peer, int channel) override {
    wait_for_peer(peers(call), peer, channel, call.stream);
  }

  void pull(const Call& call, int /*peer*/, void* to, const void* from,
            std::size_t bytes) override {
    if (bytes == 0) return;
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice,
                          static_cast<cudaStream_t>(call.stream)),
          "copy from a peer");
  }

 private:
  Peers peers(const Call& call) const {
    crew_.check_health();
    return crew_.peers_for(call);
  }

  Settings settings_;
  IpcMemory memory_;
  std::unique_ptr<Engine> engine_;
  Crew crew_;
};

}  // namespace

std::unique_ptr<Backend> connect(const Call& call, Backend& host, const Settings& settings) {
  if (call.ranks > kMaxRanks || host.peer_memory() == nullptr) {
    throw call_error(
        call, ErrorCode::kUnavailable,
        fmt::format("the back end cuda joins at most {} ranks, on one host. Use nccl.", kMaxRanks));
  }
  kernels::cuda::load_local_kernels();
  kernels::cuda::load_round_kernels();
  kernels::cuda::load_message_kernels();
  std::vector<int> everyone(call.ranks);
  std::iota(everyone.begin(), everyone.end(), 0);
  return std::make_unique<CudaBackend>(call, host.split(call, everyone), settings, nullptr);
}

}  // namespace weft::core::p2p
