#pragma once

#include <string>
#include <vector>

#include "profiler/analysis/graph/critical_path.h"

/// `weft whatif`: the changes that a user asks for, and what a replay makes of them.
namespace weft::analysis {

struct Scale {
  std::string what;  ///< As for scale_time().
  double factor = 1;
  std::string ranks;  ///< As for --ranks. Empty for all.
};

/// From "WHAT=FACTOR[@RANKS]". Throws Error(kInvalidArgument).
Scale parse_scale(std::string_view text);

struct Changes {
  std::vector<Scale> scales{};
  std::string like_peers{};  ///< These ranks get their peers' times.
  bool no_host_syncs = false;
  bool fuse = false;  ///< Each collective with the GEMM beside it.
  std::optional<double> bucket_bytes{};
  std::optional<double> bandwidth_factor{};
};

struct Replayed {
  std::int64_t before_ns = 0;  ///< The mean step of the slowest rank, or its span without steps.
  Replay predicted{};
  std::vector<model::Warning> warnings{};  ///< Of each change that found nothing to change.
};

/// Throws Error(kInvalidArgument) for ranks that the run lacks.
Replayed replay_with(const Analysis& analysis, const StepClock& clock, const Changes& changes);

/// The run as the outcome has it, on aligned clocks, with a warning that it is a prediction.
model::Run predicted_run(const Analysis& analysis, const Replayed& outcome);

}  // namespace weft::analysis
