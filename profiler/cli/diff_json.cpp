#include <cmath>

#include "profiler/cli/common.h"
#include "profiler/cli/diff_format.h"

namespace weft::cli {
namespace {

void write_change(model::JsonWriter& json, const analysis::Change& change) {
  json.field("before_ns", std::llround(change.before_ns));
  json.field("after_ns", std::llround(change.after_ns)).field("change_pct", change.pct());
}

void write_figure_change(model::JsonWriter& json, const analysis::FigureChange& figure) {
  write_change(json, figure.change);
  json.field("noise_ns",
             figure.noise_ns ? std::optional(std::llround(*figure.noise_ns)) : std::nullopt);
}

void write_usage_change(model::JsonWriter& json, const analysis::UsageChange& row) {
  write_change(json, row.total());
  json.field("before_calls", row.before.calls).field("after_calls", row.after.calls);
}

void write_named_changes(model::JsonWriter& json, const std::vector<analysis::UsageChange>& rows) {
  json.begin_array();
  for (const analysis::UsageChange& row : rows) {
    write_usage_change(json.begin_object().field("name", row.name), row);
    json.end_object();
  }
  json.end_array();
}

void write_compared_run(model::JsonWriter& json, const analysis::RunSummary& run,
                        const analysis::StepSpread& spread) {
  json.begin_object().field("name", run.name).field("rank_count", run.ranks);
  json.field("step_count", run.steps.samples.size());
  const auto if_any = [&](double ns) {
    return spread.count > 0 ? std::optional(std::llround(ns)) : std::nullopt;
  };
  json.field("median_step_ns", if_any(spread.median_ns))
      .field("p95_step_ns", if_any(spread.p95_ns));
  json.key("outlier_steps").begin_array();
  for (const analysis::Sample& step : spread.outliers) json.value(step.number);
  json.end_array();
  write_caveats(json, run.attributes, run.warnings);
  json.end_object();
}

void write_changed_parts(model::JsonWriter& json, const analysis::Diff& diff) {
  json.key("figures").begin_array();
  for (const analysis::FigureChange& figure : diff.figures) {
    json.begin_object().field("metric", analysis::metric_name(figure.metric));
    write_figure_change(json, figure);
    json.field("verdict", analysis::outcome_name(figure.outcome())).end_object();
  }
  json.end_array().key("collectives").begin_array();
  for (const analysis::UsageChange& row : diff.collectives) {
    write_usage_change(json.begin_object().field("op", row.name).field("bytes", row.bytes), row);
    json.field("before_exposed_ns", std::llround(row.before.exposed_ns));
    json.field("after_exposed_ns", std::llround(row.after.exposed_ns)).end_object();
  }
  json.end_array();
  write_named_changes(json.key("kernels"), diff.kernels);
  write_named_changes(json.key("host_ranges"), diff.host_ranges);
  json.key("points").begin_array();
  for (const analysis::PointChange& point : diff.points) {
    json.begin_object().field("op", point.before.op).field("variant", point.before.variant);
    write_change(json.field("bytes", point.before.bytes), point.time());
    json.end_object();
  }
  json.end_array();
}

}  // namespace

std::string diff_as_json(const ComparedRuns& compared) {
  const analysis::Diff& diff = compared.diff;
  model::JsonWriter json;
  json.begin_object().field("verdict", analysis::outcome_name(diff.verdict));
  json.field("metric", analysis::metric_name(diff.metric));
  if (diff.headline) {
    write_figure_change(json, *diff.headline);
  } else {
    for (const char* key : {"before_ns", "after_ns", "change_pct", "noise_ns"}) {
      json.key(key).raw("null");
    }
  }
  json.field("per_step", diff.is_per_step).field("fail_above_pct", compared.limit_pct);
  json.field("warm_up_steps", diff.warm_up_steps).field("failed", compared.exceeds_limit);
  write_compared_run(json.key("before"), compared.before, diff.spreads[0]);
  write_compared_run(json.key("after"), compared.after, diff.spreads[1]);
  json.key("warnings").begin_array();
  for (const analysis::Mismatch& mismatch : diff.mismatches) {
    json.begin_object().field("code", mismatch.code).field("count", 1);
    json.field("message", mismatch.message).end_object();
  }
  write_changed_parts(json.end_array(), diff);
  return json.end_object().text() + "\n";
}

}  // namespace weft::cli
