#include "profiler/analysis/collectives/collectives.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/analysis/collectives/stages.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

void note_gaps(MatchState& state) {
  const auto partial = std::ranges::count_if(state.matched, [](const Collective& one) {
    return !one.is_complete && one.op != Op::kPeerCopy;
  });
  if (partial == 0) return;
  if (state.run.ranks.size() == 1) {
    state.note("one_rank",
               "with one rank's trace, waiting cannot be told from transfer and no straggler can "
               "be named; bandwidths are lower bounds. Import the other ranks with it",
               partial);
  } else if (!state.has_all_ranks()) {
    state.note("missing_ranks",
               fmt::format("only {} of {} ranks are here: a missing one may have come later than "
                           "any of them, so waits and bandwidths are lower bounds",
                           model::format_count(std::ssize(state.run.ranks)),
                           model::format_count(state.world_size)),
               partial);
  } else {
    state.note("partly_matched",
               "some collectives were not found on all of their ranks, as when captures start or "
               "end at different points; their waits are unknown or lower bounds",
               partial);
  }
}

void note_empty_ranks(MatchState& state) {
  std::vector<std::uint32_t> empty;
  for (const RankFacts& rank : state.views) {
    if (rank.is_empty) empty.push_back(rank.index);
  }
  state.note(
      "empty_ranks",
      ranks_text(state.run, empty) + " recorded no work. That is unknown time, and is in no mean",
      std::ssize(empty));
}

}  // namespace

std::optional<int> MatchState::job_size(std::uint32_t index) const {
  const model::Rank& rank = run.ranks[index];
  const int size = rank.attributes.contains(model::attribute::kJob)
                       ? model::count_attribute(rank, model::attribute::kWorldSize)
                       : static_cast<int>(world_size);
  return size > 0 ? std::optional(size) : std::nullopt;
}

std::optional<double> Collectives::wait_pct() const {
  if (compared_ns == 0) return std::nullopt;
  return 100 * static_cast<double>(wait_ns) / static_cast<double>(compared_ns);
}

Collectives match_calls(const Ranks& ranks, std::vector<FoundCalls> calls) {
  MatchState state{{}, ranks.run(), ranks};
  state.world_size = model::stated_rank_count(state.run);
  for (FoundCalls& found : calls) {
    state.ranks.push_back({{}, std::move(found.calls), found.first_event_ns});
    state.hints.push_back(std::move(found.hints));
    state.group_texts.push_back(std::move(found.groups));
  }
  for (const auto stage : {note_empty_ranks, number_clocks, assign_groups, match_in_order,
                           align_clocks, match_by_time, measure_collectives, total_collectives,
                           find_late_ranks, note_gaps, note_probable_collectives}) {
    ranks.check_cancelled();
    stage(state);
  }
  return std::move(static_cast<Collectives&>(state));
}

std::shared_ptr<const Collectives> filter_collectives(const std::shared_ptr<const Collectives>& all,
                                                      const Ranks& ranks, Interval window) {
  const auto is_outside = [&](const Collective& one) {
    const auto shown = [&](CallRef ref) { return ranks[ref.rank_index].is_shown; };
    return !one.time.touches(window) || std::ranges::none_of(one.calls, shown);
  };
  if (std::ranges::none_of(all->matched, is_outside)) return all;
  MatchState state{*all, ranks.run(), ranks};
  std::erase_if(state.matched, is_outside);
  total_collectives(state);
  find_late_ranks(state);
  return std::make_shared<const Collectives>(std::move(state));
}

}  // namespace weft::analysis
