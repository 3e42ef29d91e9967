#pragma once

#include <string_view>
#include <vector>

#include "profiler/analysis/collectives/calls.h"
#include "profiler/analysis/collectives/collectives.h"
#include "storage/model/jobs.h"

/// The stages of match_calls(), in order, and what they share.
namespace weft::analysis {

struct Survey {
  const model::Run& run;
  const RankViews& views;
  Collectives result;
  std::vector<std::vector<CallHints>> hints;  ///< By rank index, beside the result's calls.
  std::vector<std::uint32_t> clocks;          ///< By rank index. Ranks of one host have the same.
  std::optional<int> world_size;              ///< Of all the run's jobs together.
  /// By rank index: the groups that the trace's header lists.
  std::vector<std::vector<std::uint32_t>> listed_groups{};

  Call& call(CallRef ref) { return result.ranks[ref.rank_index].calls[ref.call]; }
  const CallHints& hint(CallRef ref) const { return hints[ref.rank_index][ref.call]; }
  int rank_number(std::uint32_t index) const {
    return run.ranks[index].number.value_or(static_cast<int>(index));
  }
  bool has_all_ranks() const { return world_size.value_or(0) <= std::ssize(run.ranks); }
  int job(std::uint32_t index) const { return model::job_of(run.ranks[index]); }
  /// Of the rank's own job.
  std::optional<int> job_size(std::uint32_t index) const;
  std::int64_t offset_ns(CallRef ref) const {
    return result.ranks[ref.rank_index].offset_at(result.call(ref).time.end_ns);
  }
  Interval aligned_time(CallRef ref) const {
    return result.call(ref).time.moved_by(offset_ns(ref));
  }
  void note(std::string_view code, std::string_view message, std::int64_t count = 1) {
    model::add_warning(result.notes, code, message, count);
  }
};

/// Numbers the clocks that the ranks are known to share.
std::vector<std::uint32_t> number_clocks(const model::Run& run);

/// Gives a group to each call for which the trace states one, or gloo's can be inferred.
void assign_groups(Survey& survey);

/// Starts result.matched with all that needs no common clock: only `calls` are set.
void match_in_order(Survey& survey);

void align_clocks(Survey& survey);

/// Matches the batches of messages that name no peer, and leaves every other call on its own.
void match_by_time(Survey& survey);

/// Fills in the collectives' figures, and puts them in time order.
void measure_collectives(Survey& survey);

/// Points each call at its collective, or at kNoIndex, and sums the waiting.
void index_collectives(Collectives& all);

void find_late_ranks(Survey& survey);

std::vector<CollectiveTotal> total_collectives(const Collectives& collectives);

/// Names unknown kernels that behave as collectives. Needs aligned clocks.
void note_probable_collectives(Survey& survey);

}  // namespace weft::analysis
