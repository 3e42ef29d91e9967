#include "profiler/analysis/findings/findings.h"

#include <algorithm>

#include "profiler/analysis/findings/search.h"
#include "profiler/analysis/ranks/launches.h"
#include "profiler/system/threads.h"
#include "storage/model/text.h"

namespace weft::analysis {

FindingSearch::FindingSearch(const Analysis& analysed, const StepClock& step_clock,
                             const Report& figures)
    : analysis(analysed),
      clock(step_clock),
      report(figures),
      base_(analysed.graph()),
      base_ns_(step_clock.traced().mean_ns) {}

void FindingSearch::start_from(const Edit& edit) {
  edit(base_);
  base_ns_ = step_ns(base_);
}

std::int64_t FindingSearch::step_ns(const Scenario& scenario) const {
  analysis.ranks()[0].check_cancelled();
  return clock.measure(scenario, scenario.replay()).mean_ns;
}

std::int64_t FindingSearch::gain_ns(const Edit& edit) const {
  Scenario scenario = base_;
  edit(scenario);
  return base_ns_ - step_ns(scenario);
}

std::int64_t FindingSearch::gain_of_fault_ns(const Edit& cure) {
  // Alone, and with the faults before it cured.
  std::array<std::optional<Scenario>, 2> scenarios;
  std::array<std::int64_t, 2> steps_ns{};
  const std::size_t last = cured_ ? 1 : 0;
  for (std::size_t i = 0; i <= last; ++i) cure(scenarios.at(i).emplace(i == 0 ? base_ : *cured_));
  system::for_each_index(last + 1,
                         [&](std::size_t i) { steps_ns.at(i) = step_ns(*scenarios.at(i)); });
  if (!matters(base_ns_ - steps_ns[0]) || (cured_ && !matters(cured_ns_ - steps_ns[1]))) return 0;
  cured_ = std::move(scenarios.at(last));
  cured_ns_ = steps_ns.at(last);
  return base_ns_ - steps_ns[0];
}

std::int64_t FindingSearch::gain_after_faults_ns(const Edit& cure) const {
  if (!cured_) return 0;
  Scenario both = *cured_;
  cure(both);
  return cured_ns_ - step_ns(both);
}

std::int64_t FindingSearch::per_step_ns(std::int64_t path_ns) const {
  return path_ns / std::ssize(clock.traced().periods);
}

std::string FindingSearch::per_step_text(std::int64_t path_ns) const {
  return model::format_duration(per_step_ns(path_ns)) + (clock.has_steps() ? " a step" : "");
}

void FindingSearch::show(Finding& finding, EvidenceEvent shown) const {
  if (shown.event == kNoEvent) return;
  std::optional<Interval> window;
  if (finding.window.length_ns() > 0) window = finding.window;
  extend(window, report.collectives->ranks[shown.rank].aligned(
                     analysis.ranks()[shown.rank].time_of(shown.event)));
  finding.window = *window;
  finding.evidence.push_back(shown);
}

std::string FindingSearch::line_text(EvidenceEvent at) const {
  const RankView& view = analysis.ranks()[at.rank];
  const auto is_users = [](const Role& role) {
    return role.is(Tag::kSourceLine) && !role.is(Tag::kLibraryLine);
  };
  if (at.event == kNoEvent || std::ranges::none_of(view.roles, is_users)) return "";
  const Nesting nesting(view, {at.event});
  while (at.event != kNoEvent && !is_users(view.role_of(at.event)))
    at.event = nesting.parent(at.event);
  return at.event == kNoEvent ? "" : " at " + model::printable(view.label_of(at.event).name);
}

void add_findings(const Analysis& analysis, const StepClock& clock, Report& report) {
  if (clock.traced().periods.empty()) return;
  FindingSearch search(analysis, clock, report);
  system::for_each_index(2, [&](std::size_t job) {
    if (job == 1) {
      report.predictions = predict(analysis, clock);
      return;
    }
    for (const auto find : {find_late_starts, find_host_pauses, find_slow_ranks, find_host_limits,
                            find_hidden_slow_ranks, find_slow_communication}) {
      find(search);
    }
  });
  add_predictions(search);
  std::ranges::stable_sort(search.findings, std::greater(), &Finding::gain_ns);
  report.findings = std::move(search.findings);
}

}  // namespace weft::analysis
