#include "profiler/tables/text/diff.h"
#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"

namespace weft::cli {
namespace {

/// An empty value, as from a script's unset variable, must not turn the gate off.
constexpr const char* kNoLimit = "none";

struct DiffVerbOptions {
  SourceOptions before;  ///< What narrows it narrows both.
  std::string after;
  std::string limit = kNoLimit;
  std::string metric;
  bool anyway = false;
  bool all = false;
  bool json = false;
};

analysis::RunSummary summarise_source(SourceOptions options, const std::string& source,
                                      const Context& context) {
  options.source = source;
  const auto opened = options.open(context, model::Loading::kOnDemand);
  return analysis::summarise_run(opened->analysis, opened->analysis.window());
}

int run_diff(const DiffVerbOptions& options, const Context& context) {
  analysis::DiffOptions how{.is_narrowed = tables::is_narrowed(options.before.selection),
                            .anyway = options.anyway};
  if (!options.metric.empty()) how.metric = analysis::parse_metric(options.metric);
  tables::ComparedRuns compared;
  if (options.limit != kNoLimit) compared.limit_pct = tables::parse_limit_pct(options.limit);
  compared.before = summarise_source(options.before, options.before.source, context);
  compared.after = summarise_source(options.before, options.after, context);
  compared.diff = analysis::compare_runs(compared.before, compared.after, how);
  print_warnings(compared.diff.warnings());
  compared.exceeds_limit =
      compared.limit_pct && analysis::exceeds_limit(compared.diff, how, *compared.limit_pct);
  fmt::print("{}", options.json ? diff_as_json(compared) : diff_as_text(compared, options.all));
  return compared.exceeds_limit ? kExitCheckFailed : kExitDone;
}

}  // namespace

Verb diff_verb() {
  const auto options = std::make_shared<DiffVerbOptions>();
  std::vector<Option> list = options->before.before(
      {{"--fail-above", &options->limit, "PERCENT", "Exit with 1 if the metric rose by more"},
       {"--metric", &options->metric, "NAME",
        "step_time, span, exposed_comm, comm, compute or bench_time"},
       {"--anyway", &options->anyway, "", "Give a verdict even if the runs are not comparable"},
       {"--all", &options->all, "", "List every change, with whole names"},
       json_option(options->json)});
  list.front().names = "BEFORE";
  list.insert(list.begin() + 1,
              {.names = "AFTER", .target = &options->after, .help = "Another", .required = true});
  return {
      .name = "diff",
      .summary = "Compare two runs: is it faster, and what changed?",
      .details =
          R"(The metric is the mean step time; for two benchmarks the geometric mean of their times; with no
steps the span. Steps that the capture cuts are left out. So is warm-up, from both runs: BEFORE's
leading steps that take 1.5 times any later one, or AFTER's first alone.

The verdict is faster or slower only if the metric moved by more than its noise (a bound of about
95%, from the steps or the sweep's points) and by 2%, or 5% without repeated steps. Otherwise it is
same. It is incomparable if the runs differ in ranks, GPUs, pacing or work, or if a capture is
broken or much shorter; `weft explain` describes each such warning.

--fail-above ignores noise. It exits with 2 if the runs would pass but are incomparable, or if they
have neither steps nor sweeps and no --metric is given.

JSON: verdict, metric, before_ns, after_ns, change_pct, noise_ns, per_step, warm_up_steps,
fail_above_pct, failed, warnings[], and
  before, after  name, rank_count, step_count, median_step_ns, p95_step_ns, outlier_steps[], caveats
  figures[]      metric, before_ns, after_ns, change_pct, noise_ns, verdict
  kernels[]      name, before_ns, after_ns, change_pct, before_calls, after_calls
  host_ranges[]  the same
  collectives[]  the same with op and bytes for name, and before_exposed_ns, after_exposed_ns
  points[]       op, variant, bytes, before_ns, after_ns, change_pct

Examples:
  weft diff baseline traces/
  weft diff baseline traces/ --steps 3-9 --fail-above 5
  weft diff old.json new.json --metric exposed_comm --json)",
      .options = std::move(list),
      .run = [options](const Context& context) { return run_diff(*options, context); }};
}

}  // namespace weft::cli
