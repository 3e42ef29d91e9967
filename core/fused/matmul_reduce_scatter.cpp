#include <fmt/format.h>

#include "core/fused/choice.h"
#include "core/fused/local_work.h"
#include "core/fused/plan_runner.h"
#include "core/fused/tensors.h"
#include "core/runtime/group.h"
#include "core/runtime/range.h"

namespace weft {
namespace core {
namespace {

/// The checked arguments. A is a matrix of `m` x `k`, and `out` one of `rows` x `columns`.
struct ScatterJob {
  Matrix a;
  Matrix b;
  Buffer out;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  bool splits_n = false;   ///< The last dimension is scattered: a block is all of A by part of B.
  std::int64_t turns = 1;  ///< The product of the extents before scatter_dim.
  FusedOptions fusion;
  FusedReport choice;
};

void scatter_unfused(Workspace& workspace, const CallInfo& call, const ScatterJob& job) {
  const DType dtype = job.out.dtype;
  const std::size_t bytes = job.out.bytes() * call.ranks;
  const Interleaving order = interleaving(job.turns, job.out.bytes());
  std::byte* const blocks = workspace.scratch(Scratch::kIncoming, bytes);
  std::byte* const product =
      order.is_rank_major() ? blocks : workspace.scratch(Scratch::kOutput, bytes);
  multiply(workspace.engine(), call, job.fusion,
           gemm_of(job.m, job.n, job.a, job.b, product, dtype));
  if (!order.is_rank_major()) to_rank_major(workspace.engine(), call, order, blocks, product);
  const Range range(call, {"reduce_scatter", nvtx::Category::kCommunication, call.bytes});
  workspace.backend().reduce_scatter(call, {blocks, job.out.count * call.ranks, dtype, call.device},
                                     job.out);
}

Matrix rank_major_a(Workspace& workspace, const CallInfo& call, const ScatterJob& job) {
  Matrix a = job.a;
  if (job.splits_n || job.turns <= 1) return a;
  const auto reordered = [&](Scratch use, const void* rows, std::size_t row_bytes) {
    std::byte* const blocks = workspace.scratch(use, job.m * row_bytes);
    to_rank_major(workspace.engine(), call, interleaving(job.turns, job.rows * row_bytes), blocks,
                  rows);
    return blocks;
  };
  a.data = reordered(Scratch::kInput, a.data, job.k * size_of(a.dtype));
  if (a.scales.scaling == Scaling::kRow) {
    a.scales.values =
        reinterpret_cast<float*>(reordered(Scratch::kScales, a.scales.values, sizeof(float)));
  }
  return a;
}

void scatter_fused(Workspace& workspace, const CallInfo& call, const ScatterJob& job) {
  const Matrix a = rank_major_a(workspace, call, job);
  const auto multiply_chunk = [&](const CallInfo& on_stream, const Step& step, std::byte* c) {
    const int owner = step.peer >= 0 ? step.peer : call.rank;
    const std::int64_t first_row = step.from.first - (job.splits_n ? owner * job.rows : 0);
    multiply(workspace.engine(), on_stream, job.fusion,
             gemm_of(step.from.count, job.columns, a.from_row(first_row),
                     job.b.from_n(job.splits_n ? owner * job.columns : 0), c, job.out.dtype),
             step);
  };
  run_plan(workspace, call,
           plan_matmul_reduce_scatter(plan_shape(workspace, call, job.rows, job.choice.chunks)),
           {.row_bytes = job.columns * size_of(job.out.dtype), .reduced = job.out.data},
           multiply_chunk);
}

void check_scatter(int ranks, const Operand& a, const Operand& b, const Tensor& out,
                   const MatmulReduceScatterOptions& options) {
  constexpr Op kOp = Op::kMatmulReduceScatter;
  check_left_operand(kOp, "a", a, "scatter_dim", options.scatter_dim);
  check_right_operand(kOp, a, b, a.tensor->shape.back());
  check_fusion(kOp, options.fusion);
  if (options.op != ReduceOp::kSum && options.op != ReduceOp::kAvg) {
    refuse(kOp, fmt::format("`op` is {}, but must be sum or avg.", name_of(options.op)));
  }
  Shape shape = a.tensor->shape;
  shape.back() = b.n();
  std::int64_t& scattered = shape[options.scatter_dim];
  if (scattered % ranks != 0) {
    refuse(kOp, fmt::format("dimension {} of the product is {}, which does not divide among {} "
                            "ranks. Pad it, or scatter another dimension.",
                            options.scatter_dim, scattered, ranks));
  }
  scattered /= ranks;
  check_product(kOp, a, b, out, shape);
}

BlockCosts scatter_costs(int ranks, const ScatterJob& job) {
  const auto weights = static_cast<double>(job.k * job.columns);
  return {ranks,
          job.rows,
          2 * static_cast<double>(job.rows) * weights,
          weights * static_cast<double>(size_of(job.b.dtype)),
          static_cast<double>(job.out.bytes()),
          true};
}

FusedReport multiply_and_scatter(Communicator& comm, const Operand& a, const Operand& b,
                                 const Tensor& out, const MatmulReduceScatterOptions& options,
                                 Stream* stream) {
  check_scatter(comm.size(), a, b, out, options);
  const Shape& shape = a.tensor->shape;
  const std::size_t last = shape.size() - 1;
  ScatterJob job{.a = matrix_of(a),
                 .b = matrix_of(b),
                 .out = out.buffer,
                 .m = extent_product(shape, 0, last),
                 .n = b.n(),
                 .k = shape.back(),
                 .rows = extent_product(out.shape, 0, last),
                 .columns = out.shape.back(),
                 .splits_n = options.scatter_dim + 1 == std::ssize(shape),
                 .turns = extent_product(shape, 0, options.scatter_dim),
                 .fusion = options.fusion};
  CallInfo call = call_on(Op::kMatmulReduceScatter, out.buffer, options.op);
  call.bytes *= comm.size();
  Backend& backend = comm.group().workspace(call.device).backend();
  job.choice = choose_path(options.fusion, scatter_costs(comm.size(), job),
                           backend.engine().costs(job.a.dtype), backend.link());
  call.detail =
      hash_path(hash_shape(hash_shape(options.scatter_dim, shape), b.tensor->shape), job.choice);

  comm.group().submit(call, stream, [job](Workspace& workspace, const CallInfo& numbered) {
    const Range range(numbered, nvtx::Category::kCall);
    mark_path(numbered, job.choice);
    (job.choice.path == FusedPath::kFused ? scatter_fused : scatter_unfused)(workspace, numbered,
                                                                             job);
  });
  return job.choice;
}

}  // namespace
}  // namespace core

FusedReport matmul_reduce_scatter(Communicator& comm, const ConstTensor& a, const ConstTensor& b,
                                  const Tensor& out, const MatmulReduceScatterOptions& options,
                                  Stream* stream) {
  return core::multiply_and_scatter(comm, a, b, out, options, stream);
}

FusedReport scaled_matmul_reduce_scatter(Communicator& comm, const ScaledTensor& a,
                                         const ScaledTensor& weight, const Tensor& out,
                                         const MatmulReduceScatterOptions& options,
                                         Stream* stream) {
  return core::multiply_and_scatter(comm, a, weight, out, options, stream);
}

}  // namespace weft
