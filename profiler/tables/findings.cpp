#include <algorithm>

#include "profiler/tables/report.h"

namespace weft::tables {
namespace {

using enum Unit;
using analysis::EvidenceEvent;
using analysis::Finding;
using analysis::Prediction;

model::Event event_of(const model::Run& run, EvidenceEvent shown) {
  const auto events = run.ranks[shown.rank].load_events();
  return {events->label[shown.event], events->track[shown.event], events->start_ns[shown.event],
          events->duration_ns[shown.event]};
}

std::optional<std::int64_t> step_of(Results results, EvidenceEvent shown) {
  const std::int64_t start_ns = event_of(results.run, shown).start_ns;
  for (const analysis::StepBreakdown& step : results.report.ranks[shown.rank].steps) {
    if (step.time.span.start_ns <= start_ns && start_ns < step.time.span.end_ns) return step.number;
  }
  return std::nullopt;
}

/// Where to look for a finding or a prediction.
template <typename Row>
void add_place(Results results, const Rows<const Row&>& rows) {
  rows.add({"ranks", kIds, "The ranks to look at", kData},
           [=](const Row& row) { return rank_numbers(results.run, row.ranks); });
  rows.add({"rank", kId, "That rank, if it is only one", kFlat}, [=](const Row& row) {
    return row.ranks.size() == 1 ? results.run.ranks[row.ranks[0]].number : std::nullopt;
  });
  rows.add({"step", kId, "The step of its largest case, if any", kData}, [=](const Row& row) {
    return row.evidence.empty() ? std::nullopt : step_of(results, row.evidence[0]);
  });
  rows.add({"start_ns", kMomentNs, "The start of a window that holds that case", kData},
           [=](const Row& row) { return row.window.start_ns - results.report.origin_ns; });
  rows.add({"end_ns", kMomentNs, "The end of that window", kData},
           [=](const Row& row) { return row.window.end_ns - results.report.origin_ns; });
}

}  // namespace

Table findings_table(Results results) {
  Table table;
  const auto findings = rows_of(table, results.report.findings);
  row_numbers(table).add({"finding_id", kId, "From 0, the largest gain first", kFlat},
                         std::identity());
  findings.add({"kind", kWord, "What sort of finding it is"}, &Finding::kind);
  findings.add({"message", kPhrase, "What costs the time"}, &Finding::message);
  findings.add({"advice", kPhrase, "What to try"}, &Finding::advice);
  findings.add({"certainty", kWord, "observed, inferred or predicted"},
               [](auto& finding) { return certainty_name(finding.certainty); });
  findings.add({"gain_ns", kNs, "How much shorter a replay with its advice makes the step"},
               &Finding::gain_ns);
  findings.add({"gain_pct", kPercent, "That, as a share of the step", kEverywhere, "of the step"},
               [step_ns = static_cast<double>(results.report.step_ns)](auto& finding) {
                 return known_if(step_ns > 0, 100 * static_cast<double>(finding.gain_ns) / step_ns);
               });
  findings.add({"cost_ns", kNs, "The time that it accounts for, over the whole trace", kData},
               &Finding::cost_ns);
  findings.add({"repeat", kFlag, "An earlier finding names the same cause", kData},
               &Finding::is_repeat);
  add_place(results, findings);
  return table;
}

Table evidence_table(Results results) {
  const std::vector<Finding>& findings = results.report.findings;
  const model::Run& run = results.run;
  Table table;
  const auto indices = rows_of(table, index_items(findings, &Finding::evidence));
  const auto events =
      indices.part([&](ItemIndex at) -> auto& { return findings[at.list].evidence[at.item]; });
  indices.add({"finding_id", kId, "The finding that it shows", kFlat}, &ItemIndex::list);
  add_rank(run, events.part(&EvidenceEvent::rank), kEverywhere);
  events.add({"step", kId, "The step in which it starts, if any"},
             [=](EvidenceEvent shown) { return step_of(results, shown); });
  events.add({"event_id", kId, "Its place in its rank"}, &EvidenceEvent::event);
  events.add({"name", kName, "As in the trace"},
             [&run](EvidenceEvent shown) { return run.labels[event_of(run, shown).label].name; });
  events.add({"start_ns", kMomentNs, "When it started"}, [=](EvidenceEvent shown) {
    return results.aligned_ns(shown.rank, event_of(results.run, shown).start_ns);
  });
  events.add({"duration_ns", kNs, "How long it took"},
             [&run](EvidenceEvent shown) { return event_of(run, shown).duration_ns; });
  return table;
}

Table predictions_table(Results results) {
  using analysis::Estimate;
  Table table;
  const auto all = rows_of(table, results.report.predictions);
  const auto after = all.part(&Prediction::after);
  all.add({"kind", kWord, "What sort of change it is", kData}, &Prediction::kind);
  all.add({"what", kPhrase, "The change", kEverywhere, "what if"}, &Prediction::what);
  all.spell([](auto& one) { return one.what + (one.is_bound ? " (at best)" : ""); });
  all.add({"advice", kPhrase, "How to make it", kData}, &Prediction::advice);
  all.add({"bound", kFlag, "It is the most that could be gained", kData}, &Prediction::is_bound);
  all.add({"step_count", kCount, "The times are means of these; with 0, of the whole",
           kData | kPage, "steps"},
          &Prediction::steps);
  all.add({"before_ns", kNs, "The time as traced", kData | kPage}, &Prediction::before_ns);
  after.add({"predicted_ns", kNs, "The time after the change"}, &Estimate::ns);
  all.add({"change_pct", kPercentChange, "Of the time as traced", kScreens}, [](auto& one) {
    const auto before_ns = static_cast<double>(std::max<std::int64_t>(one.before_ns, 1));
    return 100 * (static_cast<double>(one.after.ns) / before_ns - 1);
  });
  after.add({"low_ns", kNs, "The low end of the prediction's range"}, &Estimate::low_ns);
  after.add({"high_ns", kNs, "Its high end"}, &Estimate::high_ns);
  all.add({"caveat", kPhrase, "What it assumes", kData | kPage}, &Prediction::caveat);
  add_place(results, all);
  return table;
}

}  // namespace weft::tables
