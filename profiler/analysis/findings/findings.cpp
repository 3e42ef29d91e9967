#include "profiler/analysis/findings/findings.h"

#include <algorithm>

#include "profiler/analysis/findings/search.h"
#include "profiler/analysis/ranks/launches.h"
#include "profiler/system/threads.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

Scenario followed_by(Scenario edits, const Scenario& more) {
  edits.insert(edits.end(), more.begin(), more.end());
  return edits;
}

}  // namespace

FindingSearch::FindingSearch(const Analysis& analysed, const StepClock& step_clock,
                             const Report& figures)
    : analysis(analysed),
      clock(step_clock),
      report(figures),
      base_ns_(step_clock.traced().mean_ns) {}

void FindingSearch::start_from(const Edit& edit, std::int64_t gain_ns) {
  base_.push_back(edit);
  base_ns_ -= gain_ns;
}

std::vector<std::int64_t> FindingSearch::gains_ns(const std::vector<Scenario>& changes) const {
  std::vector<Scenario> scenarios;
  scenarios.reserve(changes.size());
  for (const Scenario& edits : changes) scenarios.push_back(followed_by(base_, edits));
  std::vector<std::int64_t> gains;
  for (const Replay& replay : clock.replay(std::move(scenarios)))
    gains.push_back(base_ns_ - replay.times.mean_ns);
  return gains;
}

std::int64_t FindingSearch::gain_of_fault_ns(const Scenario& cure) {
  // Alone, and with the faults before it cured.
  std::vector<Scenario> scenarios = {followed_by(base_, cure)};
  if (cured_) scenarios.push_back(followed_by(*cured_, cure));
  std::vector<Replay> replays = clock.replay(std::move(scenarios));
  const std::int64_t gain_ns = base_ns_ - replays.front().times.mean_ns;
  if (!matters(gain_ns) || (cured_ && !matters(cured_ns_ - replays.back().times.mean_ns))) return 0;
  cured_ = std::move(replays.back().scenario);
  cured_ns_ = replays.back().times.mean_ns;
  return gain_ns;
}

std::int64_t FindingSearch::gain_after_faults_ns(const Scenario& cure) const {
  return cured_ ? cured_ns_ - clock.replay({followed_by(*cured_, cure)})[0].times.mean_ns : 0;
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
                     analysis.ranks().load(shown.rank)->time_of(shown.event)));
  finding.window = *window;
  finding.evidence.push_back(shown);
}

std::string FindingSearch::line_text(EvidenceEvent at) const {
  const auto is_users = [](const Role& role) {
    return role.is(Tag::kSourceLine) && !role.is(Tag::kLibraryLine);
  };
  if (at.event == kNoEvent || std::ranges::none_of(analysis.roles(), is_users)) return "";
  const auto loaded = analysis.ranks().load(at.rank);
  const RankView& view = *loaded;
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
