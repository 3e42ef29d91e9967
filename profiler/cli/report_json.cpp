#include "profiler/cli/report_format.h"

namespace weft::cli {
namespace {

void write_figures(model::JsonWriter& json, const analysis::RankFigures& figures) {
  json.begin_object()
      .field("rank", figures.rank)
      .field("basis", analysis::basis_name(figures.basis))
      .field("device_events", figures.device_events)
      .field("span_ns", figures.span_ns)
      .field("compute_ns", figures.compute_ns)
      .field("comm_ns", figures.comm_ns)
      .field("overlapped_ns", figures.overlapped_ns)
      .field("exposed_comm_ns", figures.exposed_comm_ns())
      .field("overlap_pct", figures.overlap_pct())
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

std::string report_as_json(const Selected& selected, const analysis::Report& report) {
  const model::Run& run = selected.run;
  model::JsonWriter json;
  json.begin_object().field("name", run.name).field("kind", run.kind);
  write_caveats(json, run.attributes, run.warnings);
  json.field("selected_steps",
             selected.steps.empty() ? std::nullopt : std::optional(selected.steps));
  json.key("window");
  if (selected.offsets) {
    write_window(json, *selected.offsets);
  } else {
    json.raw("null");
  }
  json.key("ranks").begin_array();
  for (const analysis::RankReport& rank : report.ranks) write_figures(json, rank.figures);
  json.end_array().key("kernels").begin_array();
  for (const analysis::KernelTotal& kernel : report.kernels) {
    write_kernel(json, run.labels[kernel.label], kernel);
  }
  return json.end_array().end_object().text() + '\n';
}

}  // namespace weft::cli
