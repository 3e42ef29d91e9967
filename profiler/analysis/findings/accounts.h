#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "profiler/analysis/report.h"

/// Books each piece of exposed time to one account, so that no two findings claim the same time.
namespace weft::analysis {

/// The calls of one op from one issuer.
struct CallShare {
  const Call* example = nullptr;
  double ns = 0;
  std::optional<std::int64_t> least_bytes;
  std::optional<std::int64_t> most_bytes;
};

struct Account {
  double ns = 0;  ///< Summed over the ranks, as are the next two.
  double observed_ns = 0;
  double unmatched_ns = 0;                      ///< In calls whose waiting for peers is not known.
  std::map<std::uint32_t, std::int64_t> ranks;  ///< Who paid, and how much.
  std::map<std::pair<Op, std::string_view>, CallShare> calls;
  std::vector<std::uint32_t> collectives;  ///< In Collectives::matched; sorted.
  std::uint32_t worst_rank = 0;
  ExposedPiece worst;

  void book(std::uint32_t rank, const ExposedPiece& piece, const Call* call);
  /// The largest of `calls`, or null.
  const CallShare* largest() const;
};

struct Accounts {
  std::map<std::uint32_t, Account> late_ranks;   ///< By the rank that was waited for.
  std::map<std::uint32_t, Account> late_starts;  ///< Those late only as their capture began.
  Account uneven;                                ///< Waiting for ranks that are only late at times.
  Account bubbles;
  Account small_runs;
  Account compute_stream;
  Account result_needed;
  Account late_launch;
  Account unknown;
};

/// Needs the report's ranks and collectives, and points into them.
Accounts book_exposure(const RankViews& views, const Report& report, double least_late_ns);

/// The exposed waiting for ranks whose captures began late, and which kept up afterwards.
double mean_start_wait_ns(const Report& report);

}  // namespace weft::analysis
