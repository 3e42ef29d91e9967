#include "profiler/tables/text/diff.h"

#include <fmt/ranges.h>

#include "profiler/tables/caveats.h"
#include "profiler/tables/formats.h"
#include "storage/model/text.h"

namespace weft::tables {
namespace {

using model::counted;

constexpr std::size_t kChangesShown = 5;  // Of each kind, so that all kinds fit one screen.

std::string describe_side(const analysis::RunSummary& run) {
  std::string text =
      fmt::format("{}: {}, {}", model::printable(run.name), counted(run.ranks, "rank"),
                  counted(std::ssize(run.steps.samples), "step"));
  for (const Caveat& caveat : caveats_of(run.attributes)) text += ", " + caveat.label;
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
                        duration_text(change.after_ns), change_text(change));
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
std::string usage_changes(Table table, const analysis::Diff& diff, bool all) {
  if (table.size == 0) return "";
  table.columns.front().title += diff.is_per_step ? ", mean per rank and step" : ", mean per rank";
  const Table shown = all ? table : table.first(kChangesShown);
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
      analysis::metric_text(diff.metric), change_text(diff.headline->change), *compared.limit_pct,
      is_noise ? " That could be noise: measure for longer." : "");
}

}  // namespace

std::string diff_as_text(const ComparedRuns& compared, bool all) {
  const analysis::Diff& diff = compared.diff;
  std::string text = fmt::format("before  {}\nafter   {}\n\n", describe_side(compared.before),
                                 describe_side(compared.after));
  text += describe_verdict(diff) + describe_spread(diff);
  if (diff.figures.size() > 1) text += '\n' + terminal_text(figure_changes_table(diff), all);
  text += usage_changes(collective_changes_table(diff), diff, all);
  text += usage_changes(kernel_changes_table(diff.kernels), diff, all);
  text += usage_changes(range_changes_table(diff), diff, all);
  if (!diff.points.empty()) text += '\n' + terminal_text(point_changes_table(diff), true);
  return text + describe_gate(compared);
}

}  // namespace weft::tables
