#include "profiler/source/summaries.h"

#include <unordered_set>

#include "profiler/analysis/breakdown.h"
#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/steps.h"
#include "profiler/analysis/totals.h"

namespace weft::source {
namespace {

store::RankSummary summarise_rank(const model::Rank& rank, const analysis::RankWork& work,
                                  const analysis::Activity& activity) {
  const analysis::RankFigures figures = analysis::measure(rank, work, activity);
  store::RankSummary summary{analysis::basis_name(figures.basis),
                             figures.device_events,
                             figures.span_ns,
                             figures.compute_ns,
                             figures.comm_ns,
                             figures.overlapped_ns};
  for (const analysis::KernelTotal& kernel : analysis::total_kernels(rank, work, activity)) {
    summary.kernels.push_back({kernel.label, analysis::work_name(kernel.work), kernel.calls,
                               kernel.total_ns, kernel.exposed_ns});
  }
  return summary;
}

std::vector<store::StepRow> step_rows(const model::Rank& rank, const analysis::RankWork& work,
                                      const analysis::Activity& activity,
                                      const analysis::RankSteps& found) {
  std::vector<store::StepRow> rows;
  for (const analysis::StepBreakdown& step :
       analysis::break_down_steps(rank, work, activity, found)) {
    const analysis::Breakdown& time = step.time;
    rows.push_back({step.number, time.span.start_ns, time.span_ns(),
                    time.compute_only_ns + time.overlapped_ns,
                    time.exposed_comm_ns + time.overlapped_ns, time.overlapped_ns});
  }
  return rows;
}

std::vector<store::CollectiveRow> collective_rows(const analysis::Collectives& found,
                                                  std::size_t rank_index) {
  std::vector<store::CollectiveRow> rows;
  std::unordered_set<std::uint32_t> listed;
  for (const analysis::Call& call : found.ranks[rank_index].calls) {
    // Processes without a rank number share one rank, and so may share a collective.
    if (!listed.insert(call.collective).second) continue;
    rows.push_back({call.collective, call.op,
                    call.group == analysis::kNoIndex ? "" : found.groups[call.group].name,
                    call.bytes, call.events[0], call.time.start_ns, call.time.length_ns(),
                    call.wait_ns, call.exposed_ns});
  }
  return rows;
}

}  // namespace

std::vector<store::RankSummary> summarise(const model::Run& run) {
  const std::vector<analysis::RankWork> work = analysis::classify(run);
  // First, so that its scratch memory and the steps' owners are not held together.
  const analysis::Collectives collectives = analysis::find_collectives(run, work);
  const std::vector<analysis::RankSteps> steps = analysis::find_steps(run, work);
  std::vector<store::RankSummary> summaries;
  for (std::size_t i = 0; i < run.ranks.size(); ++i) {
    const analysis::Activity activity = analysis::find_activity(run.ranks[i], work[i]);
    summaries.push_back(summarise_rank(run.ranks[i], work[i], activity));
    summaries.back().steps = step_rows(run.ranks[i], work[i], activity, steps[i]);
    summaries.back().collectives = collective_rows(collectives, i);
  }
  return summaries;
}

}  // namespace weft::source
