#include "core/cuda/gpu_engine.h"

#include <bit>
#include <map>

#include "core/cuda/runtime.h"
#include "kernels/cuda/gemm.h"
#include "kernels/cuda/local.h"

namespace weft::core::cuda {
namespace {

namespace launch = kernels::cuda;

// Small enough to stay in the L2 cache until it is scaled.
constexpr std::int64_t kUnscaledTileBytes = std::int64_t{32} << 20U;

/// Scratch is lent, and freed only with the pool: queued work and captured graphs may still point
/// to it, and cudaFree would wait for kernels that wait for peers. Calls run in order, so the next
/// borrower is safe.
class ScratchPool : public std::enable_shared_from_this<ScratchPool> {
 public:
  std::shared_ptr<std::byte> lend(std::size_t bytes) {
    // Powers of two, so that ever larger calls leave little behind.
    const std::size_t size = std::bit_ceil(std::max(bytes, std::size_t{1} << 16U));
    auto idle = idle_.extract(size);
    const std::shared_ptr<std::byte> block = idle ? idle.mapped() : allocate_on_device(size);
    return {block.get(), [pool = shared_from_this(), size, block](std::byte* /*memory*/) {
              pool->idle_.emplace(size, block);
            }};
  }

 private:
  std::multimap<std::size_t, std::shared_ptr<std::byte>> idle_;
};

class GpuEngine final : public Engine {
 public:
  explicit GpuEngine(StreamLayout layout)
      : layout_(layout),
        // A stream of transfers alone must get its few blocks in between those of the GEMM.
        side_(make_stream(layout == StreamLayout::kComputeAndTransfer)) {
    launch::load_local_kernels();
  }

  std::shared_ptr<std::byte> allocate(std::size_t bytes) override { return pool_->lend(bytes); }

  void copy(const CallInfo& call, const RowCopy& copy) override {
    if (copy.row_bytes == 0 || copy.rows == 0) return;
    // cudaMemcpy2D limits the pitch, but rows that far apart are few.
    if (copy.rows > 1 && std::max(copy.to_pitch, copy.from_pitch) <= INT32_MAX) {
      check(cudaMemcpy2DAsync(copy.to, copy.to_pitch, copy.from, copy.from_pitch, copy.row_bytes,
                              copy.rows, cudaMemcpyDeviceToDevice, stream_of(call)),
            "cudaMemcpy2DAsync");
      return;
    }
    for (std::size_t row = 0; row < copy.rows; ++row) {
      check(cudaMemcpyAsync(static_cast<std::byte*>(copy.to) + row * copy.to_pitch,
                            static_cast<const std::byte*>(copy.from) + row * copy.from_pitch,
                            copy.row_bytes, cudaMemcpyDeviceToDevice, stream_of(call)),
            "cudaMemcpyAsync");
    }
  }

  void copy_all(const CallInfo& call, std::span<const Move> moves) override {
    std::vector<launch::ByteCopy> copies;
    for (const Move& move : moves) {
      if (move.bytes > 0) copies.push_back({move.to, move.from, move.bytes});
    }
    if (!copies.empty()) launch::copy_all(copies, call.stream);
  }

  void from_float32(const CallInfo& call, Buffer out, const float* in) override {
    launch::from_float32(out.data, out.dtype, in, out.count, call.stream);
  }

  void reduce(const CallInfo& call, const kernels::Reduction& reduction) override {
    launch::reduce(reduction, call.stream);
  }

  void gemm(const CallInfo& call, const GemmProblem& problem) override {
    StreamMemory& memory = by_stream_.at(call.stream == side_.get() ? kSideStream : kMainStream);
    if (!memory.gemm) memory.gemm = allocate_on_device(launch::Gemm::kWorkspaceBytes);
    const RelaxedCapture relaxed;  // cuBLASLt allocates when it starts.
    if (!problem.scaled) return gemm_.run(problem, memory.gemm.get(), call.stream);
    // Or this GEMM could take the SMs from the other stream's scaling, which a transfer follows.
    if (std::exchange(is_scaling_, false)) {
      check(cudaStreamWaitEvent(stream_of(call), scaled_.get(), 0), "cudaStreamWaitEvent");
    }
    if (gemm_.try_run(problem, memory.gemm.get(), call.stream)) return;
    multiply_then_scale(call, problem, *problem.scaled, memory);
    if (!is_executing_) return;
    check(cudaEventRecord(scaled_.get(), stream_of(call)), "cudaEventRecord");
    is_scaling_ = true;
  }

  void attend(const CallInfo& call, const AttentionProblem& problem) override {
    launch::attend(problem,
                   by_stream_[kMainStream].grown(*pool_, launch::attention_scratch_bytes(problem)),
                   call.stream);
  }

  void merge_attention(const CallInfo& call, const kernels::AttentionMerge& problem) override {
    launch::merge_attention(problem, call.stream);
  }

  cost::Compute costs(DType dtype) const override {
    cost::Compute costs = cost::gpu_compute(size_of(dtype), spare_sms());
    costs.most_partials = launch::kMaxReduceInputs;
    return costs;
  }

  int spare_sms() const override {
    return layout_ == StreamLayout::kComputeAndTransfer ? cost::kNcclSms : 0;
  }

  StreamLayout layout() const override { return layout_; }

  void execute(const CallInfo& call, const Plan& plan, const StepRunner& run,
               const std::function<void(const Error&)>& stop) override {
    while (std::ssize(events_) < plan.events) events_.push_back(make_event());
    CallInfo side_call = call;
    side_call.stream = side_.get();
    order_streams(stream_of(call), side_.get(), handoff_.get());
    is_executing_ = true;
    try {
      for (const Step& step : plan.steps) {
        queue_step(step.stream == kMainStream ? call : side_call, step, run);
      }
    } catch (const Error& error) {
      stop(error);
      join_after_failure(call);
      throw;
    } catch (...) {
      join_after_failure(call);
      throw;
    }
    is_executing_ = is_scaling_ = false;
    order_streams(side_.get(), stream_of(call), handoff_.get());
  }

 private:
  struct StreamMemory {
    std::shared_ptr<std::byte> gemm;
    std::vector<std::shared_ptr<std::byte>> scratch;  // The outgrown may still be in use.
    std::size_t scratch_bytes = 0;

    std::byte* grown(ScratchPool& pool, std::size_t bytes) {
      if (scratch.empty() || bytes > scratch_bytes) {
        scratch_bytes = std::bit_ceil(bytes);
        scratch.push_back(pool.lend(scratch_bytes));
      }
      return scratch.back().get();
    }
  };

  void multiply_then_scale(const CallInfo& call, const GemmProblem& whole,
                           const ScaledProduct& scales, StreamMemory& memory) {
    const std::int64_t row_bytes = whole.n * std::int64_t{sizeof(float)};
    const std::int64_t tile_rows =
        std::clamp<std::int64_t>(kUnscaledTileBytes / row_bytes, 1, whole.m);
    auto* const product = reinterpret_cast<float*>(memory.grown(*pool_, tile_rows * row_bytes));
    for (std::int64_t first = 0; first < whole.m; first += tile_rows) {
      GemmProblem tile = whole;
      tile.m = std::min(tile_rows, whole.m - first);
      tile.a = static_cast<const std::byte*>(whole.a) + first * whole.a_stride;
      tile.c = static_cast<std::byte*>(whole.c) + first * whole.c_stride * size_of(whole.c_dtype);
      GemmProblem unscaled = tile;
      unscaled.c = product;
      unscaled.c_stride = whole.n;
      unscaled.c_dtype = DType::kFloat32;
      unscaled.accumulate = false;
      unscaled.scaled = ScaledProduct{.b_dtype = scales.b_dtype};
      gemm_.run(unscaled, memory.gemm.get(), call.stream);
      ScaledProduct of_tile = scales;
      of_tile.a.values += scales.a.index_of(first);
      launch::apply_scales(tile, of_tile, product, call.stream);
    }
  }

  void queue_step(const CallInfo& call, const Step& step, const StepRunner& run) {
    if (step.action == Action::kRecord) {
      check(cudaEventRecord(events_[step.event].get(), stream_of(call)), "cudaEventRecord");
    } else if (step.action == Action::kAwait) {
      check(cudaStreamWaitEvent(stream_of(call), events_[step.event].get(), 0),
            "cudaStreamWaitEvent");
    } else {
      run(call, step);
    }
  }

  // So that waiting for the caller's stream covers all that was queued, and a capture can end.
  void join_after_failure(const CallInfo& call) {
    is_executing_ = is_scaling_ = false;
    cudaEventRecord(handoff_.get(), side_.get());
    cudaStreamWaitEvent(stream_of(call), handoff_.get(), 0);
  }

  StreamLayout layout_;
  OwnedStream side_;
  OwnedEvent handoff_ = make_event();
  OwnedEvent scaled_ = make_event();
  bool is_executing_ = false;
  bool is_scaling_ = false;  // The plan's last GEMM has recorded scaled_.
  std::vector<OwnedEvent> events_;
  std::shared_ptr<ScratchPool> pool_ = std::make_shared<ScratchPool>();
  launch::Gemm gemm_;
  std::array<StreamMemory, 2> by_stream_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(StreamLayout layout) {
  return std::make_unique<GpuEngine>(layout);
}

}  // namespace weft::core::cuda
