#include "profiler/analysis/collectives/collectives.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/analysis/collectives/survey.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

std::optional<int> stated_world_size(const model::Run& run) {
  const std::int64_t size = model::stated_rank_count(run);
  if (size == 0 || size > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(size);
}

void note_gaps(Survey& survey) {
  const std::vector<Collective>& matched = survey.result.matched;
  const auto partial = std::count_if(matched.begin(), matched.end(), [](const Collective& one) {
    return !one.is_complete && one.op != Op::kPeerCopy;
  });
  if (partial == 0) return;
  if (survey.run.ranks.size() == 1) {
    survey.note("one_rank",
                "with one rank's trace, waiting cannot be told from transfer and no late rank can "
                "be named; bandwidths are lower bounds. Import the other ranks with it",
                partial);
  } else if (!survey.has_all_ranks()) {
    survey.note("missing_ranks",
                fmt::format("only {} of {} ranks are here: a missing one may have come later than "
                            "any of them, so waits and bandwidths are lower bounds",
                            model::format_count(std::ssize(survey.run.ranks)),
                            model::format_count(*survey.world_size)),
                partial);
  } else {
    survey.note("partly_matched",
                "some collectives were not found on all of their ranks, as when captures start or "
                "end at different points; their waits are unknown or lower bounds",
                partial);
  }
}

void note_empty_ranks(Survey& survey) {
  std::vector<std::uint32_t> empty;
  for (const RankView& view : survey.views) {
    if (view.is_empty) empty.push_back(view.index);
  }
  survey.note(
      "empty_ranks",
      ranks_text(survey.run, empty) + " recorded no work. That is unknown time, and is in no mean",
      std::ssize(empty));
}

}  // namespace

std::optional<int> Survey::job_size(std::uint32_t index) const {
  if (!run.ranks[index].attributes.contains(model::attribute::kJob)) return world_size;
  const int size = model::count_attribute(run.ranks[index], model::attribute::kWorldSize);
  return size > 0 ? std::optional(size) : std::nullopt;
}

std::optional<double> Collectives::wait_pct() const {
  if (compared_ns == 0) return std::nullopt;
  return 100 * static_cast<double>(wait_ns) / static_cast<double>(compared_ns);
}

Collectives match_calls(const model::Run& run, const RankViews& ranks, const Steps& steps,
                        std::vector<FoundCalls> calls) {
  Survey survey{.run = run,
                .views = ranks,
                .clocks = number_clocks(run),
                .world_size = stated_world_size(run)};
  for (std::size_t i = 0; i < calls.size(); ++i) {
    for (Call& call : calls[i].calls) call.step = steps.ranks[i].owners[call.events[0]];
    survey.result.ranks.push_back({std::move(calls[i].calls)});
    survey.hints.push_back(std::move(calls[i].hints));
  }
  for (const auto stage :
       {note_empty_ranks, assign_groups, match_in_order, align_clocks, match_by_time,
        measure_collectives, find_late_ranks, note_gaps, note_probable_collectives}) {
    if (!ranks.empty()) ranks[0].check_cancelled();
    stage(survey);
  }
  survey.result.totals = total_collectives(survey.result);
  return std::move(survey.result);
}

std::shared_ptr<const Collectives> filter_collectives(const std::shared_ptr<const Collectives>& all,
                                                      const RankViews& ranks, Interval window) {
  const auto is_outside = [&](const Collective& one) {
    const auto shown = [&](CallRef ref) { return ranks[ref.rank_index].is_shown; };
    return !one.time.touches(window) || std::ranges::none_of(one.calls, shown);
  };
  if (std::ranges::none_of(all->matched, is_outside)) return all;
  Survey survey{.run = ranks[0].run, .views = ranks, .result = *all};
  std::erase_if(survey.result.matched, is_outside);
  index_collectives(survey.result);
  survey.result.totals = total_collectives(survey.result);
  survey.result.late_ranks.clear();
  find_late_ranks(survey);
  return std::make_shared<const Collectives>(std::move(survey.result));
}

}  // namespace weft::analysis
