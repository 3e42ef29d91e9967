// Each call is one NCCL group on the call's stream. weft/gpu.h says how its rounding differs.

#include <atomic>
#include <optional>

#include "core/backends/nccl/session.h"
#include "core/cuda/gpu_engine.h"
#include "core/cuda/runtime.h"

namespace weft::core::nccl {
namespace {

using cuda::stream_of;

ncclDataType_t type_of(ConstBuffer buffer) {
  constexpr std::array kTypes = {
      ncclFloat64, ncclFloat32, ncclFloat16, ncclBfloat16, ncclInt64, ncclInt32, ncclInt8,
      ncclUint8,
      // The 8-bit floats are only moved, and NCCL has had types for them only since 2.24.
      ncclUint8, ncclUint8,
      // kBool.
      ncclUint8};
  return kTypes.at(static_cast<std::size_t>(buffer.dtype));
}

ncclRedOp_t op_of(const CallInfo& call) {
  constexpr std::array kOps = {ncclSum, ncclAvg, ncclProd, ncclMin, ncclMax};
  const ReduceOp op = call.reduce_op.value_or(ReduceOp::kSum);
  return kOps.at(
      static_cast<std::size_t>(call.dtype == DType::kBool ? kernels::op_for_bool(op) : op));
}

bool has_failed(ncclResult_t result) { return result != ncclSuccess && result != ncclInProgress; }

class NcclBackend final : public GpuBackend {
 public:
  NcclBackend(const CallInfo& call, const GpuPlacement& placement)
      : placement_(placement), session_(call, placement) {}

  const char* name() const override { return "nccl"; }
  Engine& engine() override { return *engine_; }
  PeerMemory* peer_memory() override { return nullptr; }

  void abort(const Error& error) noexcept override {
    session_.abort(error);
    if (Session* const narrow = connected_narrow_) narrow->abort(error);
  }

  void check_health(const CallInfo& call) override {
    session_.check_health(call);
    if (Session* const narrow = connected_narrow_) narrow->check_health(call);
  }

  // Not measured: about one 400 Gb/s adapter for each GPU, or NVLink.
  cost::Link link() const override {
    return placement_.spans_hosts ? cost::kNcclLinkAcrossHosts : cost::kNcclLinkOnOneHost;
  }

  // NCCL cannot compare calls, and asking on the host would stop the caller from running ahead.
  void agree(const CallInfo& /*call*/) override {}

  void barrier(const CallInfo& call) override {
    cuda::check(cudaMemsetAsync(token_.get(), 0, 1, stream_of(call)), "cudaMemsetAsync");
    const Buffer token(token_.get(), 1, DType::kUInt8, Device::kCuda);
    all_reduce(call, token, token, nullptr, AllReduceAlgorithm::kAuto);
  }

  void all_reduce(const CallInfo& call, ConstBuffer in, Buffer out, const void* bias,
                  AllReduceAlgorithm /*algorithm*/) override {
    all_reduce_list(call, {&in, 1}, {&out, 1});
    if (bias == nullptr || out.count == 0) return;
    const std::array<const void*, 2> terms = {out.data, bias};
    engine_->reduce(call, {terms, out.data, out.count, out.dtype, ReduceOp::kSum});
  }

  bool all_reduce_list(const CallInfo& call, std::span<const ConstBuffer> ins,
                       std::span<const Buffer> outs) override {
    session_.issue(call, [&](ncclComm_t comm) {
      for (std::size_t index = 0; index < ins.size(); ++index) {
        const ConstBuffer& in = ins[index];
        if (in.count == 0) continue;
        const ncclResult_t result = nccl_.all_reduce(
            in.data, outs[index].data, in.count, type_of(in), op_of(call), comm, stream_of(call));
        if (has_failed(result)) return result;
      }
      return ncclSuccess;
    });
    return true;
  }

  void all_gather(const CallInfo& call, ConstBuffer in, Buffer out) override {
    if (in.count == 0) return;
    session_.issue(call, [&](ncclComm_t comm) {
      return nccl_.all_gather(in.data, out.data, in.count, type_of(in), comm, stream_of(call));
    });
  }

  void reduce_scatter(const CallInfo& call, ConstBuffer in, Buffer out) override {
    if (in.count == 0) return;
    session_.issue(call, [&](ncclComm_t comm) {
      return nccl_.reduce_scatter(in.data, out.data, out.count, type_of(in), op_of(call), comm,
                                  stream_of(call));
    });
  }

  void broadcast(const CallInfo& call, ConstBuffer in, Buffer out) override {
    if (in.count == 0) return;
    session_.issue(call, [&](ncclComm_t comm) {
      return nccl_.broadcast(in.data, out.data, in.count, type_of(in), call.peer, comm,
                             stream_of(call));
    });
  }

  void reduce(const CallInfo& call, ConstBuffer in, Buffer out) override {
    if (in.count == 0) return;
    session_.issue(call, [&](ncclComm_t comm) {
      return nccl_.reduce(in.data, out.data, in.count, type_of(in), op_of(call), call.peer, comm,
                          stream_of(call));
    });
  }

  void all_to_all(const CallInfo& call, std::span<const ConstBuffer> ins,
                  std::span<const Buffer> outs) override {
    const ConstBuffer own = ins[call.rank];
    engine_->copy(call, {outs[call.rank].data, own.data, own.bytes()});
    exchange_with_others(call, ins, outs);
  }

  void exchange(const CallInfo& call, std::span<const Send> sends,
                std::span<const Recv> recvs) override {
    exchanging_session(call).issue(call, [&](ncclComm_t comm) {
      const ncclResult_t sent = post(nccl_.send, sends, comm, call);
      return has_failed(sent) ? sent : post(nccl_.recv, recvs, comm, call);
    });
  }

 private:
  // Transfers beside a GEMM must fit the SMs that it spares, which would slow all other calls.
  Session& exchanging_session(const CallInfo& call) {
    if (call.op != Op::kAllGatherMatmul && call.op != Op::kMatmulReduceScatter) return session_;
    if (!narrow_) connected_narrow_ = &narrow_.emplace(call, placement_, engine_->spare_sms());
    return *narrow_;
  }

  // Both ends leave out an empty message.
  template <typename Function, typename Message>
  static ncclResult_t post(Function function, std::span<const Message> messages, ncclComm_t comm,
                           const CallInfo& call) {
    for (const Message& message : messages) {
      const auto& buffer = message.buffer;
      if (buffer.count == 0) continue;
      const ncclResult_t result =
          function(buffer.data, buffer.count, type_of(buffer), message.peer, comm, stream_of(call));
      if (has_failed(result)) return result;
    }
    return ncclSuccess;
  }

  const Library& nccl_ = library();
  GpuPlacement placement_;
  std::unique_ptr<Engine> engine_ = cuda::make_engine(StreamLayout::kComputeAndTransfer);
  std::shared_ptr<std::byte> token_ = cuda::allocate_on_device(1);
  // These go first, since freeing memory waits for their kernels.
  Session session_;
  std::optional<Session> narrow_;
  std::atomic<Session*> connected_narrow_ = nullptr;  // For the threads that wait.
};

}  // namespace

std::unique_ptr<GpuBackend> connect(const CallInfo& call, const GpuPlacement& placement) {
  return std::make_unique<NcclBackend>(call, placement);
}

}  // namespace weft::core::nccl
