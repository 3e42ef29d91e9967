#pragma once

#include <functional>
#include <memory>

#include "core/call.h"
#include "core/fused/cost_model.h"
#include "core/schedule/plan.h"
#include "kernels/attention.h"
#include "kernels/reduction.h"
#include "weft/gemm_problem.h"

namespace weft::core {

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
using StepRunner = std::function<void(const Call&, const Step&)>;

/// A device's local work. The host does it before returning; a GPU queues it on call.stream.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Aligned to 64 bytes or more. Releasing it is safe while work that uses it is still queued.
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;
  virtual void copy(const Call& call, const RowCopy& copy) = 0;
  virtual void copy_all(const Call& call, std::span<const Move> moves) = 0;
  virtual void from_float32(const Call& call, Buffer out, const float* in) = 0;
  virtual void reduce(const Call& call, const kernels::Reduction& reduction) = 0;
  virtual void gemm(const Call& call, const GemmProblem& problem) = 0;
  virtual void attend(const Call& call, const AttentionProblem& problem) = 0;
  virtual void merge_attention(const Call& call, const kernels::AttentionMerge& problem) = 0;

  virtual cost::Compute costs(DType dtype) const = 0;
  virtual StreamLayout layout() const = 0;
  /// What a GEMM must leave free for a transfer to run beside it.
  virtual int spare_sms() const { return 0; }

  /// Forks a side stream off the call's, runs the plan on the two, and joins them. If a step
  /// throws, `stop` is told, so that it can end the other stream's waits.
  virtual void execute(const Call& call, const Plan& plan, const StepRunner& run,
                       const std::function<void(const Error&)>& stop) = 0;
};

}  // namespace weft::core
