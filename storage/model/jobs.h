#pragma once

#include <algorithm>
#include <charconv>
#include <string_view>

#include "storage/model/run.h"

/// A run can hold several jobs, such as two servers or two launches whose traces share a folder.
/// Ranks of different jobs never meet. Each job numbers its ranks from 0 in its events and groups,
/// while the run's numbers go on from one job to the next.
namespace weft::model {

namespace attribute {
inline constexpr const char* kJob = "job";  ///< Rank: from 0. Absent if the run is one job.
inline constexpr const char* kFirstRank = "job_first_rank";  ///< Rank: the number of its rank 0.
}  // namespace attribute

/// 0 if the rank lacks the attribute, or it is no count.
inline int count_attribute(const Rank& rank, std::string_view key) {
  const std::string_view text = rank_attribute(rank, key);
  int count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count < 0 ? 0 : count;
}

inline int job_of(const Rank& rank) { return count_attribute(rank, attribute::kJob); }

/// Added to a rank number that this rank's events or groups state, it gives the run's number.
inline int first_rank_of_job(const Rank& rank) {
  return count_attribute(rank, attribute::kFirstRank);
}

/// How many ranks the run's jobs have together, present or not. 0 if none says.
inline std::int64_t stated_rank_count(const Run& run) {
  std::int64_t count = 0;
  for (const Rank& rank : run.ranks) {
    const std::int64_t size = count_attribute(rank, attribute::kWorldSize);
    if (size > 0) count = std::max(count, first_rank_of_job(rank) + size);
  }
  return count;
}

}  // namespace weft::model
