#include "profiler/cli/report_collectives_json.h"
#include "profiler/cli/report_format.h"

namespace weft::cli {
namespace {

using analysis::Report;

void write_breakdown(model::JsonWriter& json, const analysis::Breakdown& time) {
  json.field("span_ns", time.span_ns())
      .field("compute_only_ns", time.compute_only_ns)
      .field("overlapped_ns", time.overlapped_ns)
      .field("exposed_comm_ns", time.exposed_comm_ns)
      .field("copy_ns", time.copy_ns)
      .field("idle_ns", time.idle_ns)
      .field("unknown_ns", time.unknown_ns);
}

void write_rank(model::JsonWriter& json, const analysis::RankReport& rank,
                const analysis::RankCalls& calls, std::int64_t origin_ns) {
  const analysis::RankFigures& figures = rank.figures;
  json.begin_object()
      .field("rank", figures.rank)
      .field("basis", analysis::basis_name(figures.basis))
      .field("recorded", !rank.is_empty)
      .field("unprofiled_ns", rank.time.unprofiled_ns)
      .field("device_events", figures.device_events)
      .field("compute_ns", figures.compute_ns)
      .field("comm_ns", figures.comm_ns)
      .field("overlap_pct", figures.overlap_pct());
  write_breakdown(json, rank.time);
  json.field("clock_offset_ns", calls.clock_offset_ns)
      .field("clock_error_ns", calls.clock_error_ns);
  json.key("causes").begin_array();
  for (const analysis::Cause cause : analysis::kCauses) {
    json.begin_object()
        .field("cause", analysis::cause_name(cause))
        .field("exposed_ns", rank.exposure.of(cause).ns)
        .field("observed_ns", rank.exposure.of(cause).observed_ns)
        .end_object();
  }
  json.end_array().key("steps").begin_array();
  for (const analysis::StepBreakdown& step : rank.steps) {
    json.begin_object()
        .field("step", step.number)
        .field("host_start_ns", step.host.start_ns + calls.clock_offset_ns - origin_ns)
        .field("host_duration_ns", step.host.length_ns())
        .field("whole", step.is_whole);
    write_breakdown(json, step.time);
    json.end_object();
  }
  json.end_array().end_object();
}

void write_finding(model::JsonWriter& json, const model::Run& run, const Report& report,
                   const analysis::Finding& finding, std::int64_t origin_ns) {
  json.begin_object()
      .field("kind", finding.kind)
      .field("message", finding.message)
      .field("advice", finding.advice)
      .field("certainty", analysis::certainty_name(finding.certainty))
      .field("cost_ns", finding.cost_ns)
      .field("start_ns", finding.window.start_ns - origin_ns)
      .field("end_ns", finding.window.end_ns - origin_ns);
  json.key("ranks").begin_array();
  for (const std::uint32_t rank : finding.ranks) json.value(run.ranks[rank].number);
  json.end_array().key("evidence").begin_array();
  for (const analysis::EvidenceEvent shown : finding.evidence) {
    const model::Rank& rank = run.ranks[shown.rank];
    const std::int64_t offset_ns = report.collectives->ranks[shown.rank].clock_offset_ns;
    json.begin_object()
        .field("rank", rank.number)
        .field("event_id", shown.event)
        .field("name", run.labels[rank.events.label[shown.event]].name)
        .field("start_ns", rank.events.start_ns[shown.event] + offset_ns - origin_ns)
        .field("duration_ns", rank.events.duration_ns[shown.event])
        .end_object();
  }
  json.end_array().end_object();
}

void write_overlap_cost(model::JsonWriter& json, const analysis::OverlapCost& cost) {
  json.begin_object()
      .field("overlapped_calls", cost.overlapped_calls)
      .field("compared_calls", cost.compared_calls)
      .field("sampled", cost.examined_ns < cost.overlapped_ns)
      .field("coverage_pct",
             cost.examined_ns > 0 ? std::optional(cost.coverage_pct()) : std::nullopt);
  const auto estimated = [&](auto member) {
    return cost.estimate ? std::optional((*cost.estimate).*member) : std::nullopt;
  };
  using Estimate = analysis::OverlapCost::Estimate;
  json.field("slowdown", estimated(&Estimate::slowdown))
      .field("slowdown_low", estimated(&Estimate::low))
      .field("slowdown_high", estimated(&Estimate::high))
      .field("cost_ns", estimated(&Estimate::cost_ns))
      .field("too_little_evidence", cost.estimate ? std::nullopt : std::optional(cost.doubt))
      .end_object();
}

void write_prediction(model::JsonWriter& json, const analysis::Prediction& prediction) {
  json.begin_object()
      .field("kind", prediction.kind)
      .field("what", prediction.what)
      .field("advice", prediction.advice)
      .field("caveat", prediction.caveat)
      .field("bound", prediction.is_bound)
      .field("step_count", prediction.steps)
      .field("before_ns", prediction.before_ns)
      .field("predicted_ns", prediction.after.ns)
      .field("low_ns", prediction.after.low_ns)
      .field("high_ns", prediction.after.high_ns)
      .end_object();
}

void write_kernel(model::JsonWriter& json, const model::Label& label,
                  const analysis::KernelTotal& kernel) {
  const bool communicates = kernel.work == analysis::Work::kCommunication;
  json.begin_object()
      .field("name", label.name)
      .field("work", analysis::work_name(kernel.work))
      .field("calls", kernel.calls)
      .field("total_ns", kernel.total_ns)
      .field("exposed_ns", communicates ? std::optional(kernel.exposed_ns) : std::nullopt)
      .end_object();
}

void write_window(model::JsonWriter& json, analysis::Interval offsets) {
  const auto unless_open = [](std::int64_t offset_ns, std::int64_t open_ns) {
    return offset_ns == open_ns ? std::nullopt : std::optional(offset_ns);
  };
  json.begin_object()
      .field("start_ns", unless_open(offsets.start_ns, analysis::kAllTime.start_ns))
      .field("end_ns", unless_open(offsets.end_ns, analysis::kAllTime.end_ns))
      .end_object();
}

}  // namespace

std::string report_as_json(const analysis::Analysis& analysis, const Report& report,
                           bool with_collectives) {
  const model::Run& run = analysis.run();
  model::JsonWriter json;
  json.begin_object().field("name", run.name).field("kind", run.kind);
  write_caveats(json, run.attributes, run.warnings);
  json.field("selected_steps", analysis.selection().steps.empty()
                                   ? std::nullopt
                                   : std::optional(analysis.selection().steps));
  json.key("window");
  if (analysis.selection().offsets()) {
    write_window(json, *analysis.selection().offsets());
  } else {
    json.raw("null");
  }
  const std::int64_t origin_ns = report.origin_ns;
  json.field("origin_ns", origin_ns).key("findings").begin_array();
  for (const analysis::Finding& finding : report.findings) {
    write_finding(json, run, report, finding, origin_ns);
  }
  json.end_array().key("ranks").begin_array();
  for (std::size_t i = 0; i < report.ranks.size(); ++i) {
    if (!report.ranks[i].is_shown) continue;
    write_rank(json, report.ranks[i], report.collectives->ranks[i], origin_ns);
  }
  json.end_array().field(
      "mean_step_ns", report.mean_step_ns > 0 ? std::optional(report.mean_step_ns) : std::nullopt);
  json.key("ranges").begin_array();
  for (const analysis::RangeTotal& range : report.ranges) {
    json.begin_object().field("name", run.labels[range.label].name).field("calls", range.calls);
    json.field("total_ns", range.total_ns).end_object();
  }
  json.end_array();
  write_collective_summary(json, run, *report.collectives);
  if (with_collectives) write_collectives(json, run, *report.collectives, origin_ns);
  write_overlap_cost(json.key("overlap_cost"), report.overlap_cost);
  json.key("predictions").begin_array();
  for (const analysis::Prediction& one : report.predictions) write_prediction(json, one);
  json.end_array().key("kernels").begin_array();
  for (const analysis::KernelTotal& kernel : report.kernels) {
    write_kernel(json, run.labels[kernel.label], kernel);
  }
  return json.end_array().end_object().text() + '\n';
}

}  // namespace weft::cli
