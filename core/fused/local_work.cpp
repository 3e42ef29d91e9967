#include "core/fused/local_work.h"

#include <fmt/format.h>

#include "core/runtime/range.h"

namespace weft::core {

void multiply(Engine& engine, const CallInfo& call, const FusedOptions& options,
              GemmProblem problem, const Step& step) {
  if (problem.m == 0 || problem.n == 0) return;
  if (step.chunk >= 0 && call.ranks > 1) problem.spare_sms = engine.spare_sms();
  const auto b_bytes = static_cast<std::int64_t>(size_of(problem.dtype)) * problem.k * problem.n;
  const Range range(call, {"gemm", nvtx::Category::kCompute, b_bytes, step.peer, step.chunk});
  if (options.gemm) {
    options.gemm(problem, call.stream);
  } else {
    engine.gemm(call, problem);
  }
}

void copy_local(Engine& engine, const CallInfo& call, const RowCopy& copy) {
  const auto bytes = static_cast<std::int64_t>(copy.rows * copy.row_bytes);
  if (bytes == 0 || copy.to == copy.from) return;
  const Range range(call, {"copy", nvtx::Category::kCopy, bytes});
  engine.copy(call, copy);
}

void from_rank_major(Engine& engine, const CallInfo& call, Interleaving order, void* to,
                     const void* blocks) {
  for (int rank = 0; rank < call.ranks; ++rank) {
    copy_local(engine, call,
               {static_cast<std::byte*>(to) + rank * order.slice_bytes,
                static_cast<const std::byte*>(blocks) + rank * order.block_bytes(),
                order.slice_bytes, order.turns, call.ranks * order.slice_bytes, order.slice_bytes});
  }
}

void to_rank_major(Engine& engine, const CallInfo& call, Interleaving order, void* blocks,
                   const void* from) {
  for (int rank = 0; rank < call.ranks; ++rank) {
    copy_local(engine, call,
               {static_cast<std::byte*>(blocks) + rank * order.block_bytes(),
                static_cast<const std::byte*>(from) + rank * order.slice_bytes, order.slice_bytes,
                order.turns, order.slice_bytes, call.ranks * order.slice_bytes});
  }
}

void mark_path(const CallInfo& call, const FusedReport& report) {
  if (!maybe_annotating()) return;
  mark(call, fmt::format("{}: {}", name_of(report.path), report.reason));
}

std::uint64_t hash_path(std::uint64_t hash, const FusedReport& report) {
  return hash_combine(hash, report.path == FusedPath::kFused ? report.chunks : 0);
}

}  // namespace weft::core
