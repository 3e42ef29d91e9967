#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profiler/analysis/analysis.h"
#include "profiler/analysis/findings/finding.h"

namespace weft::analysis {

/// Like kernels of one rank, some beside communication and some alone.
struct KernelSlowdown {
  model::LabelId label = 0;
  std::int64_t overlapped_calls = 0;
  std::int64_t solo_calls = 0;
  std::int64_t overlapped_ns = 0;  ///< What the overlapped calls took.
  std::int64_t solo_ns = 0;        ///< What as many would have taken alone.
  EvidenceEvent slow;              ///< A typical call of each sort.
  EvidenceEvent solo;
};

/// How much slower kernels ran beside communication. Times are summed over the ranks.
struct OverlapCost {
  struct Estimate {
    double slowdown = 1;
    double low = 1;  ///< The quartiles of the overlapped calls' slowdowns, weighted by time.
    double high = 1;
    std::int64_t cost_ns = 0;  ///< Of the compared calls; scaled up if they are a sample.
  };

  std::int64_t overlapped_calls = 0;  ///< Kernels that ran mostly beside communication.
  std::int64_t overlapped_ns = 0;
  std::int64_t examined_ns = 0;     ///< Less than overlapped_ns in a large run, which is sampled.
  std::int64_t compared_calls = 0;  ///< Those of them that also ran alone.
  std::int64_t compared_ns = 0;
  std::optional<Estimate> estimate;     ///< Empty if there is too little evidence.
  const char* doubt = "";               ///< Then, why.
  std::vector<KernelSlowdown> kernels;  ///< The largest loss first; empty without an estimate.

  double coverage_pct() const;  ///< Compared, of examined.
};

/// A rank's kernels that ran mostly beside communication.
struct OverlappedWork {
  std::int64_t calls = 0;
  std::int64_t time_ns = 0;
};

/// `window` is on the rank's own clock.
OverlappedWork find_overlapped_work(const RankView& view, Interval window);

/// Like kernels have the same name, grid, block and input shapes, and are of one rank.
OverlapCost find_overlap_cost(const Analysis& analysis, const std::vector<OverlappedWork>& ranks,
                              Interval window);

}  // namespace weft::analysis
