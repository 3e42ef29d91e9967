#pragma once

#include "core/runtime/workspace.h"

namespace weft::core {

/// The memory behind a plan's rows. The runner provides kOutgoing, and what is null here.
struct PlanMemory {
  std::size_t row_bytes = 0;    ///< Of the rows that travel.
  const void* input = nullptr;  ///< If kInput is among them.
  std::byte* incoming = nullptr;
  void* reduced = nullptr;  ///< The kOutput of a kReduce.
  const SymmetricRegion* shared = nullptr;
};

/// Runs a kCompute step. `travelling` is the address of whichever of its two Rows has row_bytes.
using ComputeStep =
    std::function<void(const CallInfo& call, const Step& step, std::byte* travelling)>;

/// With the best transport and stream layout of the back end.
PlanShape plan_shape(Workspace& workspace, const CallInfo& call, std::int64_t block_rows,
                     int chunks);

/// Gives each step its memory and its NVTX range, and has the engine run them on two streams.
void run_plan(Workspace& workspace, const CallInfo& call, const Plan& plan,
              const PlanMemory& memory, const ComputeStep& compute);

}  // namespace weft::core
