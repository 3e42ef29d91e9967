#include "profiler/tables/diff.h"

#include <fmt/format.h>

#include <charconv>

#include "profiler/tables/caveats.h"
#include "profiler/tables/formats.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::tables {
namespace {

using enum Unit;
using analysis::Change;
using analysis::FigureChange;
using analysis::UsageChange;

/// "3 > 4", or one figure if they read the same.
std::string from_to(Unit unit, std::optional<double> before, std::optional<double> after) {
  const std::string was = spell(unit, to_value(before));
  const std::string is = spell(unit, to_value(after));
  return was == is ? was : was + " > " + is;
}

template <typename Row>
void add_change(const Rows<Row>& changes) {
  changes.add({"before_ns", kNs, "The time in the first run"}, &Change::before_ns);
  changes.add({"after_ns", kNs, "The time in the second"}, &Change::after_ns);
  changes.add({"change_ns", kNsChange, "The difference", kScreens}, &Change::delta_ns);
  changes.add({"change_pct", kPercentChange, "Unknown for a rise from 0", kEverywhere, "%"},
              &Change::pct);
  changes.spell(change_text);
}

void add_usage(const Rows<const UsageChange&>& rows, Column name) {
  rows.add(std::move(name), &UsageChange::name);
  rows.spell([](const UsageChange& row) {
    return row.bytes ? row.name + " " + spell(kBytes, *row.bytes) : row.name;
  });
  add_change(rows.part(&UsageChange::total));
  rows.add({"before_calls", kMeanCount, "The calls in the first run", kData},
           [](auto& row) { return row.before.calls; });
  rows.add({"after_calls", kMeanCount, "The calls in the second", kData | kTerminal, "calls"},
           [](auto& row) { return row.after.calls; });
  rows.spell([](auto& row) { return from_to(kMeanCount, row.before.calls, row.after.calls); });
}

void write_compared_run(model::JsonWriter& json, const analysis::RunSummary& run,
                        const analysis::StepSpread& spread) {
  json.begin_object().field("name", run.name).field("rank_count", run.ranks);
  json.field("step_count", run.steps.samples.size());
  json.field("median_step_ns", known_if(spread.count > 0, std::llround(spread.median_ns)));
  json.field("p95_step_ns", known_if(spread.count > 0, std::llround(spread.p95_ns)));
  json.key("outlier_steps").begin_array();
  for (const analysis::Sample& step : spread.outliers) json.value(step.number);
  write_caveats(json.end_array(), run.attributes, run.warnings);
  json.end_object();
}

}  // namespace

double parse_limit_pct(std::string_view text) {
  const char* end = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
  double pct = 0;
  const auto parsed = std::from_chars(text.data(), end, pct);
  if (parsed.ec == std::errc() && parsed.ptr == end && std::isfinite(pct) && pct >= 0) return pct;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("--fail-above {}: write a percentage of 0 or more, as in 5 or 2.5.",
                          model::printable(text)));
}

bool is_narrowed(const analysis::Selection& part) {
  return !(part.ranks + part.steps + part.window + part.step_name).empty();
}

std::string change_text(const Change& change) {
  const std::optional<double> pct = change.pct();
  return pct ? spell(kPercentChange, *pct) : "new";
}

Table figure_changes_table(const analysis::Diff& diff) {
  Table table;
  const auto figures = rows_of(table, diff.figures);
  figures.add({"metric", kPhrase, "The figure, as --metric names it", kEverywhere,
               diff.is_per_step ? "mean over the steps" : "whole trace"},
              [](auto& figure) { return metric_name(figure.metric); });
  figures.spell([](auto& figure) { return metric_text(figure.metric); });
  add_change(figures.part(&FigureChange::change));
  figures.add({"noise_ns", kNs, "What chance explains", kData}, &FigureChange::noise_ns);
  figures.add({"verdict", kWord, "faster, slower, or the same within noise", kData | kTerminal},
              [](auto& figure) { return outcome_name(figure.outcome()); });
  return table;
}

Table point_changes_table(const analysis::Diff& diff) {
  using analysis::PointChange;
  using analysis::SweepPoint;
  Table table;
  const auto changes = rows_of(table, diff.points);
  const auto points = changes.part(&PointChange::before);
  points.add({"op", kPhrase, "What was timed", kEverywhere, "point"}, &SweepPoint::op);
  points.spell([](auto& point) { return point.op + " " + point.variant; });
  points.add({"variant", kPhrase, "Its type, and what else defines it", kData},
             &SweepPoint::variant);
  points.add({"bytes", kBytes, "As weft bench counts it", kEverywhere, "size"}, &SweepPoint::bytes);
  add_change(changes.part(&PointChange::time));
  changes.add({"busbw_gbps", kGbps, "The bus bandwidth in the second run", kTerminal},
              [](auto& point) { return point.after.busbw_gbps; });
  changes.spell(
      [](auto& point) { return from_to(kGbps, point.before.busbw_gbps, point.after.busbw_gbps); });
  return table;
}

Table collective_changes_table(const analysis::Diff& diff) {
  Table table;
  const auto rows = rows_of(table, diff.collectives);
  const auto exposed = rows.part(&UsageChange::exposed);
  add_usage(rows, {"op", kPhrase, "The operation", kEverywhere, "collectives"});
  rows.add({"bytes", kBytes, "Unknown if the sizes cannot be matched", kData}, &UsageChange::bytes);
  exposed.add({"before_exposed_ns", kNs, "Exposed in the first run", kData}, &Change::before_ns);
  exposed.add({"after_exposed_ns", kNs, "Exposed in the second", kData}, &Change::after_ns);
  exposed.add({"exposed_ns", kNsChange, "The change in exposed time", kScreens}, &Change::delta_ns);
  return table;
}

Table kernel_changes_table(std::vector<UsageChange> changes) {
  Table table;
  add_usage(rows_of(table, std::move(changes)),
            {"name", kName, "As in the trace", kEverywhere, "kernels"});
  return table;
}

Table range_changes_table(const analysis::Diff& diff) {
  Table table;
  add_usage(rows_of(table, diff.host_ranges),
            {"name", kPhrase, "As in the trace", kEverywhere, "host ranges"});
  return table;
}

std::string diff_as_json(const ComparedRuns& compared) {
  const analysis::Diff& diff = compared.diff;
  const Table figures = figure_changes_table(diff);
  const Table headline = figures.where("metric", metric_name(diff.metric));
  model::JsonWriter json;
  json.begin_object().field("verdict", outcome_name(diff.verdict));
  json.field("metric", metric_name(diff.metric));
  for (const char* key : {"before_ns", "after_ns", "change_pct", "noise_ns"}) {
    std::visit([&](const auto& cell) { json.field(key, cell); },
               headline.size == 0 ? Value() : headline[key].value(0));
  }
  json.field("per_step", diff.is_per_step).field("fail_above_pct", compared.limit_pct);
  json.field("warm_up_steps", diff.warm_up_steps).field("failed", compared.exceeds_limit);
  write_compared_run(json.key("before"), compared.before, diff.spreads[0]);
  write_compared_run(json.key("after"), compared.after, diff.spreads[1]);
  write_warnings(json.key("warnings"), diff.warnings());
  write_rows(json.key("figures"), figures);
  write_rows(json.key("collectives"), collective_changes_table(diff));
  write_rows(json.key("kernels"), kernel_changes_table(diff.kernels));
  write_rows(json.key("host_ranges"), range_changes_table(diff));
  write_rows(json.key("points"), point_changes_table(diff));
  return json.end_object().take() + '\n';
}

}  // namespace weft::tables
