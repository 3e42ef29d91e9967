#include "profiler/analysis/report.h"

namespace weft::analysis {

Report make_report(const model::Run& run, Interval window, std::string_view step_name) {
  const std::vector<RankWork> work = classify(run);
  const std::vector<RankSteps> steps = find_steps(run, work, step_name);
  Report report;
  for (std::size_t i = 0; i < work.size(); ++i) {
    const model::Rank& rank = run.ranks[i];
    const Activity activity = find_activity(rank, work[i]);
    report.ranks.push_back({measure(rank, work[i], activity, window),
                            break_down(rank, work[i], activity, window),
                            break_down_steps(rank, work[i], steps[i], window),
                            total_kernels(rank, work[i], activity, window)});
    const std::vector<KernelTotal>& kernels = report.ranks.back().kernels;
    report.kernels.insert(report.kernels.end(), kernels.begin(), kernels.end());
  }
  report.kernels = merge_kernels(report.kernels);
  return report;
}

}  // namespace weft::analysis
