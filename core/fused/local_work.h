#pragma once

#include "core/runtime/workspace.h"
#include "weft/fused.h"

/// The annotated pieces of work that the fused and unfused forms share.
namespace weft::core {

/// With the caller's own GEMM if `options` has one. `step` says which chunk it is, if any.
void multiply(Engine& engine, const CallInfo& call, const FusedOptions& options,
              GemmProblem problem, const Step& step = {});

void copy_local(Engine& engine, const CallInfo& call, const RowCopy& copy);

/// An array whose slices along one dimension belong to the ranks in turn: `turns` times over, each
/// rank has `slice_bytes`. In *rank-major* order, each rank's slices lie together as its block.
struct Interleaving {
  std::size_t turns = 1;
  std::size_t slice_bytes = 0;

  std::size_t block_bytes() const { return turns * slice_bytes; }
  bool is_rank_major() const { return turns <= 1; }
};

inline Interleaving interleaving(std::size_t turns, std::size_t block_bytes) {
  return {turns, turns > 0 ? block_bytes / turns : 0};
}

void from_rank_major(Engine& engine, const CallInfo& call, Interleaving order, void* to,
                     const void* blocks);
void to_rank_major(Engine& engine, const CallInfo& call, Interleaving order, void* blocks,
                   const void* from);

/// Leaves the chosen path and its reason in the trace.
void mark_path(const CallInfo& call, const FusedReport& report);

/// Ranks must also agree on this.
std::uint64_t hash_path(std::uint64_t hash, const FusedReport& report);

}  // namespace weft::core
