#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "profiler/cli/common.h"
#include "profiler/cli/diff_format.h"
#include "profiler/cli/table.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

constexpr std::size_t kChangesShown = 5;
constexpr std::size_t kChangedNameWidth = 46;

std::string rounded_duration(double ns) { return model::format_duration(std::llround(ns)); }

std::string signed_duration(double ns) {
  if (std::abs(ns) < 0.5) return "0";
  return (ns < 0 ? "-" : "+") + rounded_duration(std::abs(ns));
}

std::string signed_pct(const analysis::Change& change) {
  const std::optional<double> pct = change.pct();
  return pct ? fmt::format("{:+.1f}%", *pct) : "new";
}

std::string describe_side(const analysis::RunSummary& run) {
  std::string text =
      fmt::format("{}: {}, {}", model::printable(run.name), counted(run.ranks, "rank"),
                  counted(std::ssize(run.steps.samples), "step"));
  if (const auto link = paced_link(run.attributes)) {
    text += ", link paced to " + model::printable(*link);
  }
  if (run.attributes.contains(model::attribute::kSimulatedGpu)) text += ", simulated GPU";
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
                        analysis::metric_text(diff.metric), rounded_duration(change.before_ns),
                        rounded_duration(change.after_ns), signed_pct(change));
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
    steps.push_back(fmt::format("{} ({})", step.number, rounded_duration(step.time_ns)));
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
                     rounded_duration(before.median_ns), rounded_duration(after.median_ns),
                     rounded_duration(before.p95_ns), rounded_duration(after.p95_ns)) +
         describe_outliers("before", before) + describe_outliers("after", after);
}

std::string figure_changes(const analysis::Diff& diff) {
  if (diff.figures.size() < 2) return "";
  Table table("rrrrl", {"before", "after", "change", "",
                        diff.is_per_step ? "mean over the steps" : "whole trace"});
  for (const analysis::FigureChange& figure : diff.figures) {
    const analysis::Change& change = figure.change;
    const bool is_noise = figure.outcome() == analysis::Outcome::kSame && change.delta_ns() != 0;
    table.add_row({rounded_duration(change.before_ns), rounded_duration(change.after_ns),
                   signed_duration(change.delta_ns()), signed_pct(change),
                   fmt::format("{}{}", analysis::metric_text(figure.metric),
                               is_noise ? " (within noise)" : "")});
  }
  return "\n" + table.text();
}

std::string call_counts(const analysis::UsageChange& row) {
  const auto count = [](double calls) {
    return calls >= 100 ? model::format_count(std::llround(calls)) : fmt::format("{:.3g}", calls);
  };
  const std::string before = count(row.before.calls);
  const std::string after = count(row.after.calls);
  return before == after ? before : before + " > " + after;
}

std::string usage_changes(const analysis::Diff& diff,
                          const std::vector<analysis::UsageChange>& rows, const char* title,
                          bool all) {
  const bool of_collectives = &rows == &diff.collectives;
  if (rows.empty()) return "";
  std::vector<std::string> headings = {
      "before", "after", "change", "calls",
      fmt::format("{}, mean per rank{}", title, diff.is_per_step ? " and step" : "")};
  if (of_collectives) headings.insert(headings.begin() + 3, "exposed");
  Table table(std::string(headings.size() - 1, 'r') + "l", headings);
  const std::size_t shown = all ? rows.size() : std::min(rows.size(), kChangesShown);
  for (std::size_t i = 0; i < shown; ++i) {
    const analysis::UsageChange& row = rows[i];
    std::string name =
        all ? row.name : shortened(timeline::short_name(row.name), kChangedNameWidth);
    if (row.bytes) name += " " + model::format_bytes(*row.bytes);
    std::vector<std::string> cells = {
        row.before.calls > 0 ? rounded_duration(row.before.total_ns) : "-",
        row.after.calls > 0 ? rounded_duration(row.after.total_ns) : "-",
        signed_duration(row.total().delta_ns()), call_counts(row), name};
    if (of_collectives) cells.insert(cells.begin() + 3, signed_duration(row.exposed().delta_ns()));
    table.add_row(std::move(cells));
  }
  std::string text = "\n" + table.text();
  if (shown < rows.size()) text += fmt::format("{} more: add --all.\n", rows.size() - shown);
  return text;
}

std::string point_changes(const analysis::Diff& diff) {
  if (diff.points.empty()) return "";
  const auto rate = [](std::optional<double> gbps) {
    return gbps ? fmt::format("{:.2f}", *gbps) : "-";
  };
  Table table("rrrrrl", {"size", "before", "after", "change", "busbw GB/s", "point"});
  for (const analysis::PointChange& point : diff.points) {
    table.add_row({model::format_bytes(point.before.bytes),
                   rounded_duration(point.time().before_ns),
                   rounded_duration(point.time().after_ns), signed_pct(point.time()),
                   rate(point.before.busbw_gbps) + " > " + rate(point.after.busbw_gbps),
                   point.before.op + " " + point.before.variant});
  }
  return "\n" + table.text();
}

std::string describe_gate(const ComparedRuns& compared) {
  const analysis::Diff& diff = compared.diff;
  if (!compared.limit_pct || !diff.headline) return "";
  const bool is_noise = compared.exceeds_limit && diff.verdict == analysis::Outcome::kSame;
  return fmt::format(
      "\n{}: {} is {}, and the limit is +{:g}%.{}\n", compared.exceeds_limit ? "FAILED" : "Passed",
      analysis::metric_text(diff.metric), signed_pct(diff.headline->change), *compared.limit_pct,
      is_noise ? " That could be noise: measure for longer." : "");
}

}  // namespace

std::string diff_as_text(const ComparedRuns& compared, bool all) {
  const analysis::Diff& diff = compared.diff;
  return fmt::format("before  {}\nafter   {}\n\n", describe_side(compared.before),
                     describe_side(compared.after)) +
         describe_verdict(diff) + describe_spread(diff) + figure_changes(diff) +
         usage_changes(diff, diff.collectives, "collectives", all) +
         usage_changes(diff, diff.kernels, "kernels", all) +
         usage_changes(diff, diff.host_ranges, "host ranges", all) + point_changes(diff) +
         describe_gate(compared);
}

}  // namespace weft::cli
