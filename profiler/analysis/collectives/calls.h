#pragma once

#include <vector>

#include "profiler/analysis/collectives/clues.h"
#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/findings/rank_view.h"

/// One rank's calls, before anything is known of the other ranks.
namespace weft::analysis {

/// What matching needs to know of a call, beyond the Call.
struct CallHints {
  std::string group;  ///< These are as in Clue.
  std::string group_description;
  std::string group_ranks;
  std::optional<int> group_size;
  std::optional<int> position;
  std::optional<std::int64_t> bytes_per_rank;
  model::TrackId track = 0;
  std::int64_t issued_ns = 0;  ///< Orders it among the rank's calls.
  bool is_gloo = false;
  bool is_vague = false;  ///< Only a kernel's name gave its op, which may stand for others.
};

struct FoundCalls {
  std::vector<Call> calls;  ///< By start. Their groups and bytes are yet to be settled.
  std::vector<CallHints> hints;
};

FoundCalls find_calls(const RankView& view, const std::vector<LabelClue>& label_clues);

/// Gives weft's own all-to-alls the uneven splits that the library marked.
void add_marked_splits(const RankView& view, FoundCalls& found);

/// Completes a call's sizes, once that of its group is known if it ever will be.
void settle_sizes(Call& call, const CallHints& hints, std::optional<int> group_size);

/// When the call's events run, on its rank's clock.
IntervalSet busy_time(const model::Events& events, const Call& call);

struct CallPart {
  std::uint32_t call = 0;
  Interval time;
};

/// Disjoint parts of a rank's calls: where several run at once, the first to start has the time.
std::vector<CallPart> divide_busy_time(const model::Events& events, const std::vector<Call>& calls);

}  // namespace weft::analysis
