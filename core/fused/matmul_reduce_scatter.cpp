#include <fmt/format.h>

#include "core/fused/choice.h"
#include "core/fused/local_work.h"
#include "core/fused/plan_runner.h"
#include "core/fused/tensors.h"
#include "core/group.h"
#include "core/range.h"

namespace weft {
namespace core {
namespace {

/// The checked arguments. A is a matrix of `m` x `k`, and `out` one of `rows` x `columns`.
struct ScatterJob {
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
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

void scatter_unfused(Workspace& workspace, const Call& call, const ScatterJob& job) {
  const DType dtype = job.out.dtype;
  const std::size_t bytes = job.out.bytes() * call.ranks;
  const Interleaving order = interleaving(job.turns, job.out.bytes());
  std::byte* const blocks = workspace.scratch(Scratch::kIncoming, bytes);
  std::byte* const product =
      order.is_rank_major() ? blocks : workspace.scratch(Scratch::kOutput, bytes);
  multiply(workspace.engine(), call, job.fusion,
           {job.m, job.n, job.k, job.a, job.k, job.b, job.n, product, job.n, dtype, dtype});
  if (!order.is_rank_major()) to_rank_major(workspace.engine(), call, order, blocks, product);
  const Range range(call, {"reduce_scatter", nvtx::Category::kCommunication, call.bytes});
  workspace.backend().reduce_scatter(call, {blocks, job.out.count * call.ranks, dtype, call.device},
                                     job.out);
}

void scatter_fused(Workspace& workspace, const Call& call, const ScatterJob& job) {
  const DType dtype = job.out.dtype;
  const std::size_t a_row_bytes = job.k * size_of(dtype);
  const std::size_t row_bytes = job.columns * size_of(dtype);
  const std::byte* a = job.a;
  if (const Interleaving order = interleaving(job.turns, job.rows * a_row_bytes);
      !job.splits_n && !order.is_rank_major()) {
    std::byte* const blocks = workspace.scratch(Scratch::kInput, job.m * a_row_bytes);
    to_rank_major(workspace.engine(), call, order, blocks, job.a);
    a = blocks;
  }
  const auto multiply_chunk = [&](const Call& on_stream, const Step& step, std::byte* c) {
    const int owner = step.peer >= 0 ? step.peer : call.rank;
    const std::int64_t first_row = step.from.first - (job.splits_n ? owner * job.rows : 0);
    multiply(workspace.engine(), on_stream, job.fusion,
             {step.from.count, job.columns, job.k, a + first_row * a_row_bytes, job.k,
              job.b + (job.splits_n ? owner * row_bytes : 0), job.n, c, job.columns, dtype, dtype},
             step);
  };
  run_plan(workspace, call,
           plan_matmul_reduce_scatter(plan_shape(workspace, call, job.rows, job.choice.chunks)),
           {.row_bytes = row_bytes,
            .incoming = workspace.scratch(Scratch::kIncoming, job.out.bytes() * call.ranks),
            .reduced = job.out.data},
           multiply_chunk);
}

void check_scatter(int ranks, const ConstTensor& a, const ConstTensor& b, const Tensor& out,
                   const MatmulReduceScatterOptions& options) {
  constexpr Op kOp = Op::kMatmulReduceScatter;
  check_left_operand(kOp, "a", a, "scatter_dim", options.scatter_dim);
  check_right_operand(kOp, a, b, a.shape.back());
  check_fusion(kOp, options.fusion);
  if (options.op != ReduceOp::kSum && options.op != ReduceOp::kAvg) {
    refuse(kOp, fmt::format("`op` is {}, but must be sum or avg.", name_of(options.op)));
  }
  Shape shape = a.shape;
  shape.back() = b.shape[1];
  std::int64_t& scattered = shape[options.scatter_dim];
  if (scattered % ranks != 0) {
    refuse(kOp, fmt::format("dimension {} of the product is {}, which does not divide among {} "
                            "ranks. Pad it, or scatter another dimension.",
                            options.scatter_dim, scattered, ranks));
  }
  scattered /= ranks;
  check_shape(kOp, a, "out", out, shape);
  require_apart(kOp, {"out", out.buffer}, {"a", a.buffer});
  require_apart(kOp, {"out", out.buffer}, {"b", b.buffer});
}

BlockCosts scatter_costs(int ranks, const ScatterJob& job) {
  const auto weights = static_cast<double>(job.k * job.columns);
  return {ranks,
          job.rows,
          2 * static_cast<double>(job.rows) * weights,
          weights * static_cast<double>(size_of(job.out.dtype)),
          static_cast<double>(job.out.bytes()),
          true};
}

}  // namespace
}  // namespace core

FusedReport matmul_reduce_scatter(Communicator& comm, const ConstTensor& a, const ConstTensor& b,
                                  const Tensor& out, const MatmulReduceScatterOptions& options,
                                  Stream* stream) {
  using core::Call;
  core::check_scatter(comm.size(), a, b, out, options);
  const std::size_t last = a.shape.size() - 1;
  core::ScatterJob job{.a = static_cast<const std::byte*>(a.buffer.data),
                       .b = static_cast<const std::byte*>(b.buffer.data),
                       .out = out.buffer,
                       .m = core::extent_product(a.shape, 0, last),
                       .n = b.shape[1],
                       .k = b.shape[0],
                       .rows = core::extent_product(out.shape, 0, last),
                       .columns = out.shape.back(),
                       .splits_n = options.scatter_dim + 1 == std::ssize(a.shape),
                       .turns = core::extent_product(a.shape, 0, options.scatter_dim),
                       .fusion = options.fusion};
  Call call = core::call_on(core::Op::kMatmulReduceScatter, out.buffer, options.op);
  call.bytes *= comm.size();
  core::Backend& backend = comm.group().workspace(call.device).backend();
  job.choice = choose_path(options.fusion, scatter_costs(comm.size(), job),
                           backend.engine().costs(out.buffer.dtype), backend.link());
  call.detail = core::hash_path(
      core::hash_shape(core::hash_shape(options.scatter_dim, a.shape), b.shape), job.choice);

  comm.group().submit(call, stream, [job](core::Workspace& workspace, const Call& numbered) {
    const core::Range range(numbered, nvtx::Category::kCall);
    mark_path(numbered, job.choice);
    const auto run =
        job.choice.path == FusedPath::kFused ? core::scatter_fused : core::scatter_unfused;
    run(workspace, numbered, job);
  });
  return job.choice;
}

}  // namespace weft
