#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "profiler/analysis/report.h"

/// Adds each piece of exposed time to one sum, so that no two findings claim the same time.
namespace weft::analysis {

/// The calls of one op from one issuer.
struct CallShare {
  const Call* example = nullptr;
  double ns = 0;
  std::optional<std::int64_t> least_bytes;
  std::optional<std::int64_t> most_bytes;
};

struct ExposedSum {
  double ns = 0;  ///< Summed over the ranks, as are the next two.
  double observed_ns = 0;
  double unmatched_ns = 0;                      ///< In calls whose waiting for peers is not known.
  std::map<std::uint32_t, std::int64_t> ranks;  ///< Who paid, and how much.
  std::map<std::pair<Op, std::string_view>, CallShare> calls;
  std::set<std::uint32_t> collectives;  ///< In Collectives::matched.
  std::uint32_t worst_rank = 0;
  ExposedPiece worst;

  void add(std::uint32_t rank, const ExposedPiece& piece, const Call* call);
  /// The largest of `calls`, or null.
  const CallShare* largest() const;
};

struct ExposedSums {
  std::map<std::uint32_t, ExposedSum> late_ranks;   ///< By the rank that was waited for.
  std::map<std::uint32_t, ExposedSum> late_starts;  ///< Those late only as their capture began.
  ExposedSum uneven;  ///< Waiting for ranks that are only late at times.
  ExposedSum small_runs;
  /// The rest. What is left of Cause::kPeerWait is in pipeline messages.
  std::map<Cause, ExposedSum> causes;

  /// Of each sum but the late starts.
  std::vector<double> parts_ns() const;
};

/// Needs the report's ranks and collectives, and points into them.
ExposedSums sum_exposure(const RankViews& views, const Report& report, double least_late_ns);

/// The exposed waiting for ranks whose captures began late, and which kept up afterwards.
double mean_start_wait_ns(const Report& report);

}  // namespace weft::analysis
