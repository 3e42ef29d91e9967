#pragma once

#include "profiler/analysis/collectives/calls.h"
#include "storage/model/jobs.h"

/// The stages of match_calls(), in order, and what they share.
namespace weft::analysis {

/// The result so far, and what is needed only until it is complete.
struct MatchState : Collectives {
  const model::Run& run;
  const Ranks& views;
  // These are by rank index.
  std::vector<std::vector<CallHints>> hints;                  ///< Beside the rank's calls.
  std::vector<std::map<std::string, GroupText>> group_texts;  ///< By rank.
  std::vector<std::uint32_t> clocks;                          ///< Ranks of one host have the same.
  std::vector<std::vector<std::uint32_t>> listed_groups;      ///< Those of the trace's header.
  std::int64_t world_size = 0;  ///< Of all the run's jobs together. 0 if none says.

  using Collectives::call;
  Call& call(CallRef ref) { return ranks[ref.rank_index].calls[ref.call]; }
  const CallHints& hint(CallRef ref) const { return hints[ref.rank_index][ref.call]; }
  int rank_number(std::uint32_t index) const {
    return run.ranks[index].number.value_or(static_cast<int>(index));
  }
  bool has_all_ranks() const { return world_size <= std::ssize(run.ranks); }
  int job(std::uint32_t index) const { return model::job_of(run.ranks[index]); }
  /// Of the rank's own job.
  std::optional<int> job_size(std::uint32_t index) const;
  std::int64_t offset_ns(CallRef ref) const {
    return ranks[ref.rank_index].offset_at(call(ref).time.end_ns);
  }
  Interval aligned_time(CallRef ref) const { return call(ref).time.moved_by(offset_ns(ref)); }
  void note(model::WarningCode code, std::string_view message, std::int64_t count = 1) {
    model::add_warning(notes, code, message, count);
  }
};

/// Numbers the clocks that the ranks are known to share.
void number_clocks(MatchState& state);
/// Gives a group to each call for which the trace states one, or gloo's can be inferred.
void assign_groups(MatchState& state);
/// Starts `matched` with all that needs no common clock: only `calls` are set.
void match_in_order(MatchState& state);
void align_clocks(MatchState& state);
/// Matches the batches of messages that name no peer, and leaves every other call on its own.
void match_by_time(MatchState& state);
/// Completes the calls' sizes, fills in the collectives' figures, and puts them in time order.
void measure_collectives(MatchState& state);
/// Points each call at its collective, or at kNoIndex, and sums the waiting and the totals.
void total_collectives(MatchState& state);
void find_late_ranks(MatchState& state);
/// Names unknown kernels that behave as collectives.
void note_probable_collectives(MatchState& state);

}  // namespace weft::analysis
