#pragma once

#include <optional>

#include "profiler/analysis/report.h"
#include "profiler/source/source.h"

/// A stored run that is too large to load is looked at as a map, and then a few ranks at a time.
namespace weft::source {

/// Each rank's figures in each step, from the store's tables alone. Ranks are by index.
struct RunMap {
  struct Cell {
    std::int64_t duration_ns = 0;  ///< 0 if the rank does not have the step.
    std::int64_t compute_ns = 0;
    std::int64_t exposed_ns = 0;
  };
  struct Step {
    std::optional<std::int64_t> number;  ///< Empty for all of a run that has no steps.
    Cell median;
  };
  struct Finding {
    std::string kind;
    std::string message;  ///< Printable, as is the advice.
    std::string advice;
    std::int64_t gain_ns = 0;
    std::vector<std::size_t> ranks;
  };

  RunInfo run;
  std::vector<int> numbers;  ///< Of the ranks. Those that state none have their index.
  std::vector<Step> steps;
  std::vector<Cell> cells;  ///< A rank's steps follow each other.
  std::vector<Finding> findings;
  std::vector<double> mean_deviations;  ///< For each rank, the mean size of its deviations.
  /// Twice the median of those, so that a noisy job's ranks are not all odd.
  double least_odd_deviation = 0;

  bool is_odd(std::size_t rank) const { return mean_deviations[rank] >= least_odd_deviation; }

  const Cell& cell(std::size_t rank, std::size_t step) const {
    return cells[rank * steps.size() + step];
  }

  /// From the median rank, as a share of the step. All ranks end a step together, so one that holds
  /// the others up computes longer or waits less: that is positive. Waiting longer is negative.
  double deviation(std::size_t rank, std::size_t step) const;

  /// Whether the whole run has this finding of a few of its ranks too. Among a few, a wait for a
  /// rank that is not loaded passes for a slow transfer.
  bool confirms(const model::Run& part, const analysis::Finding& finding) const;

  /// For load_ranks(): the oddest of `wanted`, the rank that the first finding blames, and typical
  /// ranks near them. They are no more than stay in memory.
  std::string with_peers(std::vector<std::size_t> wanted) const;
};

/// Empty unless `source` is a stored run that would not stay in memory.
std::optional<RunInfo> find_large_run(const std::string& source,
                                      const std::filesystem::path& store);

RunMap read_run_map(const RunInfo& run, const std::filesystem::path& store);

/// Roughly what a timeline of so many events takes.
std::int64_t timeline_bytes(std::int64_t events);
bool timeline_fits_memory(std::int64_t events);

/// Readies for a timeline a run that was opened with Loading::kOnDemand. It keeps only `ranks`, as
/// in "0,4-7", or all if that is empty. Returns whether any were dropped, as the first warning then
/// says. Their times stay those of the whole run, which is quick if it is `stored` in `store`.
/// Throws Error(kInvalidArgument) for more than this machine's memory holds.
bool load_ranks(model::Run& run, const std::string& ranks, const std::optional<RunInfo>& stored,
                const std::filesystem::path& store, const model::Progress& progress = {});

}  // namespace weft::source
