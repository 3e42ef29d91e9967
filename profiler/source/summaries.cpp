#include "profiler/source/summaries.h"

#include <unordered_set>

#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/figures/breakdown.h"
#include "profiler/analysis/figures/totals.h"
#include "profiler/analysis/steps/steps.h"

namespace weft::source {
namespace {

store::RankSummary summarise_rank(const analysis::RankView& view,
                                  const analysis::RankSteps& steps) {
  const analysis::RankTimes times = analysis::break_down(view, steps);
  const analysis::RankFigures& figures = times.figures;
  store::RankSummary summary{analysis::basis_name(figures.basis),
                             figures.device_events,
                             figures.span_ns,
                             figures.compute_ns,
                             figures.comm_ns,
                             figures.overlapped_ns};
  for (const analysis::KernelTotal& kernel : analysis::total_kernels(view)) {
    summary.kernels.push_back({kernel.label, analysis::work_name(kernel.work), kernel.calls,
                               kernel.total_ns, kernel.exposed_ns});
  }
  for (const analysis::StepBreakdown& step : times.steps) {
    const analysis::Breakdown& time = step.time;
    summary.steps.push_back({step.number, time.span.start_ns, time.span_ns(), time.compute_ns(),
                             time.comm_ns(), time.overlapped_ns});
  }
  return summary;
}

std::vector<store::CollectiveRow> collective_rows(const analysis::Collectives& found,
                                                  std::size_t rank_index) {
  std::vector<store::CollectiveRow> rows;
  std::unordered_set<std::uint32_t> listed;
  for (const analysis::Call& call : found.ranks[rank_index].calls) {
    // Processes without a rank number share one rank, and so may share a collective.
    if (!listed.insert(call.collective).second) continue;
    rows.push_back({call.collective, op_name(call.op),
                    call.group == analysis::kNoIndex ? "" : found.groups[call.group].name,
                    call.bytes, call.events[0], call.time.start_ns, call.time.length_ns(),
                    call.wait_ns, call.exposed_ns});
  }
  return rows;
}

}  // namespace

std::vector<store::RankSummary> summarise(const model::Run& run) {
  const analysis::Analysis analysis(run);
  const analysis::Collectives& collectives = *analysis.collectives();
  std::vector<store::RankSummary> summaries;
  for (const analysis::RankView& view : analysis.ranks()) {
    summaries.push_back(summarise_rank(view, analysis.steps().ranks[view.index]));
    summaries.back().collectives = collective_rows(collectives, view.index);
  }
  return summaries;
}

}  // namespace weft::source
