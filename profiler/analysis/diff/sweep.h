#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/run.h"

namespace weft::analysis {

/// One timed point of `weft bench`.
struct SweepPoint {
  std::string op;
  std::string variant;  ///< What else defines the work: "float32 sum", "float32 m=8 n=8 k=8".
  std::int64_t bytes = 0;
  std::int64_t ranks = 0;
  std::string backend;
  std::string gpu;  ///< Empty on the host.
  double time_us = 0;
  std::optional<double> algbw_gbps;
  std::optional<double> busbw_gbps;
  std::optional<std::int64_t> wrong;  ///< Empty if results were not checked.
  std::optional<double> gemm_us;      ///< These four are a fused op's.
  std::optional<double> unfused_us;
  std::optional<double> fused_us;
  std::optional<double> overlap_efficiency;

  bool operator==(const SweepPoint&) const = default;
};

/// In the order measured. Empty unless the run is a benchmark. Throws Error(kBadInput) if its
/// results are damaged.
std::vector<SweepPoint> read_sweep(const model::Run& run);

}  // namespace weft::analysis
