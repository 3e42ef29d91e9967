#pragma once

#include <functional>
#include <memory>

#include "core/fused/cost_model.h"
#include "core/runtime/call_info.h"
#include "core/schedule/plan.h"
#include "kernels/attention.h"
#include "kernels/reduction.h"
#include "weft/gemm_problem.h"

namespace weft::core {

/// Of what an Engine allocates: a cache line, which is enough for any type and vector.
inline constexpr std::size_t kScratchAlignment = 64;

/// `rows` pieces of `row_bytes` each, a pitch apart.
struct RowCopy {
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t to_pitch = 0;
  std::size_t from_pitch = 0;
};

/// One entry of a list of copies.
struct Move {
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t bytes = 0;
};

/// Runs one step that is neither kRecord nor kAwait. The call says on which stream.
using StepRunner = std::function<void(const CallInfo&, const Step&)>;

/// A device's local work. The host does it before returning; a GPU queues it on call.stream.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Releasing it is safe while work that uses it is still queued.
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;
  virtual void copy(const CallInfo& call, const RowCopy& copy) = 0;
  virtual void copy_all(const CallInfo& call, std::span<const Move> moves) = 0;
  virtual void from_float32(const CallInfo& call, Buffer out, const float* in) = 0;
  virtual void reduce(const CallInfo& call, const kernels::Reduction& reduction) = 0;
  virtual void gemm(const CallInfo& call, const GemmProblem& problem) = 0;
  virtual void attend(const CallInfo& call, const AttentionProblem& problem) = 0;
  virtual void merge_attention(const CallInfo& call, const kernels::AttentionMerge& problem) = 0;

  virtual cost::Compute costs(DType dtype) const = 0;
  virtual StreamLayout layout() const = 0;
  /// What a GEMM must leave free for a transfer to run beside it.
  virtual int spare_sms() const { return 0; }

  /// Forks a side stream off the call's, runs the plan on the two, and joins them. If a step
  /// throws, `stop` is told, so that it can end the other stream's waits.
  virtual void execute(const CallInfo& call, const Plan& plan, const StepRunner& run,
                       const std::function<void(const Error&)>& stop) = 0;
};

}  // namespace weft::core
