#include <fmt/ranges.h>

#include <charconv>

#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "profiler/tables/diff.h"

namespace weft::cli {
namespace {

using tables::ComparedRuns;
using tables::duration_text;

constexpr std::size_t kChangesShown = 5;  // Of each kind, so that all kinds fit one screen.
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

std::string describe_side(const analysis::RunSummary& run) {
  std::string text =
      fmt::format("{}: {}, {}", model::printable(run.name), counted(run.ranks, "rank"),
                  counted(std::ssize(run.steps.samples), "step"));
  for (const tables::Caveat& caveat : tables::caveats_of(run.attributes))
    text += ", " + caveat.label;
  return text;
}

std::string describe_noise(const analysis::FigureChange& figure) {
  if (figure.change.before_ns <= 0) return "";
  const double least_pct = 100 * figure.least_ns / figure.change.before_ns;
  if (figure.noise_ns) return fmt::format("Up to {:.1f}% could be noise.\n", least_pct);
  return fmt::format("One sample each cannot show the noise: up to {:.0f}% counts as the same.\n",
                     least_pct);
}

std::string describe_verdict(const analysis::Diff& diff) {
  std::string text = analysis::outcome_name(diff.verdict);
  text[0] = static_cast<char>(std::toupper(text[0]));
  if (diff.headline) {
    const analysis::Change& change = diff.headline->change;
    if (diff.verdict == analysis::Outcome::kSame && change.delta_ns() != 0) text += " within noise";
    const char* kind = diff.is_per_step ? "mean " : "";
    text += fmt::format(": {}{} went from {} to {} ({}).\n",
                        diff.points.size() > 1 ? "the geometric mean of " : kind,
                        analysis::metric_text(diff.metric), duration_text(change.before_ns),
                        duration_text(change.after_ns), tables::change_text(change));
    text += describe_noise(*diff.headline);
  } else {
    text += ".\n";
  }
  if (diff.verdict != analysis::Outcome::kIncomparable) return text;
  for (const analysis::Mismatch& mismatch : diff.mismatches) {
    if (mismatch.forbids_verdict) text += model::printable(mismatch.message) + "\n";
  }
  return diff.headline ? text + "Add --anyway for a verdict.\n" : text;
}

std::string describe_outliers(const char* side, const analysis::StepSpread& spread) {
  if (spread.outliers.empty()) return "";
  std::vector<std::string> steps;
  for (const analysis::Sample& step : spread.outliers) {
    if (steps.size() == kChangesShown) break;
    steps.push_back(fmt::format("{} ({})", step.number, duration_text(step.time_ns)));
  }
  return fmt::format("Outliers {}, {} of {} steps: {}{}.\n", side, spread.outliers.size(),
                     spread.count, fmt::join(steps, ", "),
                     steps.size() < spread.outliers.size() ? " and more" : "");
}

std::string describe_spread(const analysis::Diff& diff) {
  const auto& [before, after] = diff.spreads;
  std::string warm_up =
      diff.warm_up_steps == 0
          ? ""
          : fmt::format("Left out as warm-up: the first {} of both runs.\n",
                        counted(static_cast<std::int64_t>(diff.warm_up_steps), "step"));
  if (!diff.is_per_step || std::max(before.count, after.count) < 2) return warm_up;
  return fmt::format("{}The median step went from {} to {}, and p95 from {} to {}.\n", warm_up,
                     duration_text(before.median_ns), duration_text(after.median_ns),
                     duration_text(before.p95_ns), duration_text(after.p95_ns)) +
         describe_outliers("before", before) + describe_outliers("after", after);
}

/// Of one kind of usage.
std::string usage_changes(tables::Table table, const analysis::Diff& diff, bool all) {
  if (table.size == 0) return "";
  table.columns.front().title += diff.is_per_step ? ", mean per rank and step" : ", mean per rank";
  const tables::Table shown = all ? table : table.first(kChangesShown);
  std::string text = '\n' + terminal_text(shown, all);
  if (shown.size == table.size) return text;
  return fmt::format("{}{} more: add --all.\n", text, table.size - shown.size);
}

std::string describe_gate(const ComparedRuns& compared) {
  const analysis::Diff& diff = compared.diff;
  if (!compared.limit_pct || !diff.headline) return "";
  const bool is_noise = compared.exceeds_limit && diff.verdict == analysis::Outcome::kSame;
  return fmt::format(
      "\n{}: {} is {}, and the limit is +{:g}%.{}\n", compared.exceeds_limit ? "FAILED" : "Passed",
      analysis::metric_text(diff.metric), tables::change_text(diff.headline->change),
      *compared.limit_pct, is_noise ? " That could be noise: measure for longer." : "");
}

/// One screen, unless `all`.
std::string diff_as_text(const ComparedRuns& compared, bool all) {
  const analysis::Diff& diff = compared.diff;
  std::string text = fmt::format("before  {}\nafter   {}\n\n", describe_side(compared.before),
                                 describe_side(compared.after));
  text += describe_verdict(diff) + describe_spread(diff);
  if (diff.figures.size() > 1)
    text += '\n' + terminal_text(tables::figure_changes_table(diff), all);
  text += usage_changes(tables::collective_changes_table(diff), diff, all);
  text += usage_changes(tables::kernel_changes_table(diff.kernels), diff, all);
  text += usage_changes(tables::range_changes_table(diff), diff, all);
  if (!diff.points.empty()) text += '\n' + terminal_text(tables::point_changes_table(diff), true);
  return text + describe_gate(compared);
}

std::optional<double> parse_limit_pct(std::string_view text) {
  if (text == kNoLimit) return std::nullopt;
  const char* end = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
  double pct = 0;
  const auto parsed = std::from_chars(text.data(), end, pct);
  if (parsed.ec == std::errc() && parsed.ptr == end && std::isfinite(pct) && pct >= 0) return pct;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("--fail-above {}: write a percentage of 0 or more, as in 5 or 2.5.",
                          model::printable(text)));
}

analysis::RunSummary summarise_source(SourceOptions options, const std::string& source,
                                      const Context& context) {
  options.source = source;
  const auto opened = options.open(context);
  return analysis::summarise_run(opened->analysis, opened->analysis.window());
}

int run_diff(const DiffVerbOptions& options, const Context& context) {
  const analysis::Selection& part = options.before.selection;
  analysis::DiffOptions how{
      .is_narrowed = !(part.ranks + part.steps + part.window + part.step_name).empty(),
      .anyway = options.anyway};
  if (!options.metric.empty()) how.metric = analysis::parse_metric(options.metric);
  ComparedRuns compared{.limit_pct = parse_limit_pct(options.limit)};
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
          R"(The metric is the mean step time; for two benchmarks their times; with no steps the span.

Examples:
  weft diff baseline traces/
  weft diff baseline traces/ --steps 3-9 --fail-above 5
  weft diff old.json new.json --metric exposed_comm --json)",
      .options = std::move(list),
      .run = [options](const Context& context) { return run_diff(*options, context); }};
}

}  // namespace weft::cli
