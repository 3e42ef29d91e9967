#include "profiler/analysis/collectives/collectives.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "profiler/analysis/collectives/survey.h"
#include "profiler/analysis/parallel.h"
#include "profiler/analysis/views.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

std::optional<int> stated_world_size(const model::Run& run) {
  const std::int64_t size = model::stated_rank_count(run);
  if (size == 0 || size > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(size);
}

Survey gather_calls(const model::Run& run, const std::vector<RankView>& views) {
  Survey survey{.run = run,
                .views = views,
                .clocks = number_clocks(run),
                .world_size = stated_world_size(run)};
  std::vector<bool> is_communication(run.labels.size());
  for (std::size_t index = 0; index < run.ranks.size(); ++index) {
    const std::vector<Work>& kinds = views[index].work.events;
    for (std::size_t event = 0; event < kinds.size(); ++event) {
      if (kinds[event] == Work::kCommunication)
        is_communication[run.ranks[index].events.label[event]] = true;
    }
  }
  const std::vector<LabelClue> clues = read_labels(run.labels, is_communication);
  survey.result.ranks.resize(run.ranks.size());
  survey.hints.resize(run.ranks.size());
  for_each_index(run.ranks.size(), [&](std::size_t index) {
    FoundCalls found = find_calls(views[index], clues);
    add_marked_splits(views[index], found);
    survey.result.ranks[index].calls = std::move(found.calls);
    survey.hints[index] = std::move(found.hints);
  });
  return survey;
}

void note_gaps(Survey& survey) {
  const std::vector<Collective>& matched = survey.result.matched;
  const auto partial = std::count_if(matched.begin(), matched.end(), [](const Collective& one) {
    return !one.is_complete && one.op != "peer_copy";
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

Collectives match_calls(Survey survey, const std::vector<RankSteps>& steps) {
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (steps[index].owners.empty()) continue;
    for (Call& call : survey.result.ranks[index].calls) {
      call.step = steps[index].owners[call.events[0]];
    }
  }
  assign_groups(survey);
  match_in_order(survey);
  align_clocks(survey);
  match_by_time(survey);
  measure_collectives(survey);
  find_late_ranks(survey);
  note_gaps(survey);
  note_probable_collectives(survey);
  survey.result.totals = total_collectives(survey.result);
  return std::move(survey.result);
}

}  // namespace

std::optional<int> Survey::job_size(std::uint32_t index) const {
  if (!run.ranks[index].attributes.contains(model::attribute::kJob)) return world_size;
  const int size = model::count_attribute(run.ranks[index], model::attribute::kWorldSize);
  return size > 0 ? std::optional(size) : std::nullopt;
}

void Survey::note(std::string_view code, std::string_view message, std::int64_t count) {
  for (model::Warning& known : result.notes) {
    if (known.code != code) continue;
    known.count += count;
    return;
  }
  if (count > 0) result.notes.push_back({std::string(code), count, std::string(message)});
}

std::optional<double> Collectives::wait_pct() const {
  if (compared_ns == 0) return std::nullopt;
  return 100 * static_cast<double>(wait_ns) / static_cast<double>(compared_ns);
}

Collectives find_collectives(const model::Run& run, const std::vector<RankWork>& work,
                             const std::vector<RankSteps>& steps) {
  const std::vector<RankView> views = view_ranks(run, work);
  return match_calls(gather_calls(run, views), steps);
}

StepsAndCollectives find_steps_and_collectives(const model::Run& run,
                                               const std::vector<RankWork>& work,
                                               const std::vector<RankView>& views,
                                               std::string_view step_name) {
  auto steps =
      std::async(std::launch::async, [&] { return find_steps(run, work, views, step_name); });
  Survey survey = gather_calls(run, views);
  StepsAndCollectives found{.steps = steps.get()};
  found.collectives = match_calls(std::move(survey), found.steps);
  return found;
}

}  // namespace weft::analysis
