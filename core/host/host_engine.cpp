#include "core/host/host_engine.h"

#include <fmt/format.h>

#include <cstdlib>

#include "core/host/host_executor.h"
#include "kernels/host/attention.h"
#include "kernels/host/convert.h"
#include "kernels/host/copy.h"
#include "kernels/host/gemm.h"
#include "kernels/host/reduce.h"

namespace weft::core {
namespace {

class HostEngine final : public Engine {
 public:
  std::shared_ptr<std::byte> allocate(std::size_t bytes) override {
    void* memory = nullptr;
    if (posix_memalign(&memory, kScratchAlignment, bytes) != 0) {
      throw Error(ErrorCode::kSystem,
                  fmt::format("no memory for {} bytes of scratch. Use smaller tensors.", bytes));
    }
    return {static_cast<std::byte*>(memory), std::free};
  }

  void copy(const CallInfo& /*call*/, const RowCopy& copy) override {
    if (copy.row_bytes == 0) return;
    for (std::size_t row = 0; row < copy.rows; ++row) {
      kernels::copy(static_cast<std::byte*>(copy.to) + row * copy.to_pitch,
                    static_cast<const std::byte*>(copy.from) + row * copy.from_pitch,
                    copy.row_bytes);
    }
  }

  void copy_all(const CallInfo& /*call*/, std::span<const Move> moves) override {
    for (const Move& move : moves) kernels::copy(move.to, move.from, move.bytes);
  }

  void from_float32(const CallInfo& /*call*/, Buffer out, const float* in) override {
    kernels::from_float32(out.data, out.dtype, in, out.count);
  }

  void reduce(const CallInfo& /*call*/, const kernels::Reduction& reduction) override {
    kernels::reduce(reduction);
  }

  void gemm(const CallInfo& /*call*/, const GemmProblem& problem) override {
    kernels::gemm(problem);
  }

  void attend(const CallInfo& /*call*/, const AttentionProblem& problem) override {
    kernels::attend(problem);
  }

  void merge_attention(const CallInfo& /*call*/, const kernels::AttentionMerge& problem) override {
    kernels::merge_attention(problem);
  }

  cost::Compute costs(DType dtype) const override { return cost::host_compute(size_of(dtype)); }

  // Two GEMMs at once would only share a core.
  StreamLayout layout() const override { return StreamLayout::kComputeAndTransfer; }

  void execute(const CallInfo& call, const Plan& plan, const StepRunner& run,
               const std::function<void(const Error&)>& stop) override {
    if (!executor_) executor_.emplace();
    executor_->execute(call, plan, run, stop);
  }

 private:
  std::optional<HostExecutor> executor_;  // Its thread starts with the first fused op.
};

}  // namespace

std::unique_ptr<Engine> make_host_engine() { return std::make_unique<HostEngine>(); }

}  // namespace weft::core
