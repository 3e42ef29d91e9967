#include "profiler/tables/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "profiler/tables/caveats.h"
#include "profiler/tables/formats.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::tables {
namespace {

Table all_kernels_table(Results results) {
  return kernels_table(results.run, results.report.kernels);
}

Table all_calls_table(Results results) { return calls_table(results, results.collectives.matched); }

template <Table (*make)(Path)>
Table of_path(Results results) {
  return make(results.path());
}

constexpr auto kReportTables = std::to_array<NamedTable>({
    {"findings", "Something that costs time", findings_table, "findings"},
    {"evidence", "An event that shows a finding", evidence_table},
    {"predictions", "A change, and the time after it", predictions_table, "predictions"},
    {"critical_path", "A kind of time on the critical path, in a step on a rank",
     of_path<path_table>, "critical_path"},
    {"critical_path_kinds", "A kind of time on the critical path", of_path<path_kinds_table>},
    {"critical_path_steps", "A kind of time on the critical path, in a step",
     of_path<path_steps_table>},
    {"critical_path_ranks", "A kind of time on the critical path, on a rank",
     of_path<path_ranks_table>},
    {"critical_path_names", "The critical path's time in the events of one name",
     of_path<path_names_table>},
    {"ranks", "A rank, and where its time went", ranks_table, "ranks", analysis::make_time_report},
    {"steps", "A step of a rank, and where its time went", steps_table, "steps",
     analysis::make_time_report},
    {"causes", "A cause of exposed time, in a step of a rank", step_causes_table, "causes"},
    {"collective_totals", "The collectives of an op, size and group", collective_totals_table},
    {"collectives", "A collective, across its ranks", collectives_table},
    {"calls", "A rank's part in a collective", all_calls_table, "collectives"},
    {"groups", "A process group", groups_table},
    {"late_ranks", "A straggler: a rank that others waited for", late_ranks_table},
    {"late_activities", "Something that a straggler did meanwhile", late_activities_table},
    {"kernels", "The work of one name, summed over the ranks", all_kernels_table},
    {"kernel_totals", "The work of one name on one rank", rank_kernels_table, "kernel_totals"},
    {"ranges", "The host ranges of one name, where nothing communicates", ranges_table},
    {"overlap_cost", "How much slower all kernels ran beside communication", overlap_cost_table},
    {"slowdowns", "A kernel that ran both beside communication and alone", slowdowns_table},
});

void write_selection(model::JsonWriter& json, const analysis::Selection& selection) {
  json.field("selected_steps", unless_empty(selection.steps)).key("window");
  if (const auto window = selection.offsets()) {
    const auto [start_ns, end_ns] = *window;
    json.begin_object();
    json.field("start_ns", known_if(start_ns != analysis::kAllTime.start_ns, start_ns));
    json.field("end_ns", known_if(end_ns != analysis::kAllTime.end_ns, end_ns)).end_object();
  } else {
    json.raw("null");
  }
}

model::JsonWriter begin_report(Results results) {
  model::JsonWriter json;
  write_source(json.begin_object(), results.analysis, results.run.warnings);
  return json;
}

}  // namespace

void write_source(model::JsonWriter& json, const analysis::Analysis& analysis,
                  const std::vector<model::Warning>& warnings) {
  const model::Run& run = analysis.run();
  json.field("name", run.name).field("kind", run.kind);
  write_caveats(json, run.attributes, warnings);
  write_selection(json, analysis.selection());
  json.field("origin_ns", analysis.origin_ns());
}

std::span<const NamedTable> report_tables() { return kReportTables; }

std::string table_names() {
  std::string names;
  for (const NamedTable& table : kReportTables)
    names.append(names.empty() ? "" : ", ").append(table.name);
  return names;
}

const NamedTable& find_table(std::string_view name) {
  const auto* const found = std::ranges::find(kReportTables, name, &NamedTable::name);
  if (found != kReportTables.end()) return *found;
  throw Error(ErrorCode::kInvalidArgument, fmt::format("give --table one of these, not \"{}\": {}.",
                                                       model::printable(name), table_names()));
}

std::string report_as_json(Results results, bool with_collectives) {
  const std::int64_t mean_step_ns = results.report.mean_step_ns;
  model::JsonWriter json = begin_report(results);
  write_rows(json.key("findings"), findings_table(results),
             {{"evidence", evidence_table(results), "finding_id"}});
  write_path(json.key("critical_path").begin_object(), results.path());
  json.field("edges", results.report.edges.all)
      .field("inferred_edges", results.report.edges.inferred);
  json.field("dropped_edges", results.report.edges.dropped).end_object();
  write_rows(json.key("ranks"), ranks_table(results),
             {{"causes", rank_causes_table(results), "rank_index"},
              {"steps", steps_table(results), "rank_index"}});
  json.field("mean_step_ns", known_if(mean_step_ns > 0, mean_step_ns));
  write_rows(json.key("ranges"), ranges_table(results));
  json.field("wait_pct", results.collectives.wait_pct());
  write_rows(json.key("late_ranks"), late_ranks_table(results),
             {{"instead", late_activities_table(results), "rank_index"}});
  write_rows(json.key("collective_totals"), collective_totals_table(results));
  write_rows(json.key("groups"), groups_table(results));
  write_warnings(json.key("notes"), results.collectives.notes);
  if (with_collectives) {
    write_rows(json.key("collectives"), collectives_table(results),
               {{"per_rank", all_calls_table(results), "collective_id"}});
  }
  write_fields(json.key("overlap_cost").begin_object(), overlap_cost_table(results), 0);
  write_rows(json.end_object().key("slowdowns"), slowdowns_table(results));
  write_rows(json.key("predictions"), predictions_table(results));
  write_rows(json.key("kernels"), all_kernels_table(results));
  return json.end_object().take() + '\n';
}

std::string table_as_json(Results results, const NamedTable& table) {
  model::JsonWriter json = begin_report(results);
  write_rows(json.field("table", table.name).key("rows"), table.make(results), {}, kListing);
  return json.end_object().take() + '\n';
}

}  // namespace weft::tables
