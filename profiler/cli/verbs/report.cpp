#include "profiler/tables/text/report.h"
#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "profiler/job/job.h"
#include "profiler/source/hang.h"
#include "profiler/source/saved_report.h"

namespace weft::cli {
namespace {

struct ReportOptions {
  SourceOptions source;
  tables::ReportDetail detail;
  std::string table;
  bool json = false;
  bool csv = false;
};

std::string report_output(tables::Results results, const ReportOptions& options) {
  if (options.table.empty()) {
    return options.json ? report_as_json(results, options.detail.collectives)
                        : report_as_text(results, options.detail);
  }
  const tables::NamedTable& named = tables::find_table(options.table);
  if (options.json) return table_as_json(results, named);
  for (const tables::Caveat& caveat : tables::caveats_of(results.run.attributes)) {
    fmt::print(stderr, "note: {}\n", caveat.sentence);
  }
  const tables::Table table = named.make(results).in(tables::kListing);
  return options.csv ? as_csv(table) : as_text(table, true);
}

bool asks_for_plain_report(const ReportOptions& options) {
  return options.table.empty() && options.detail == tables::ReportDetail() &&
         options.source.selection == analysis::Selection() &&
         options.source.rules == source::RuleTexts();
}

int run_report(const ReportOptions& options, const Context& context) {
  refuse_both(options.json && options.csv, "--json or --csv");
  // A wrong name is told before the long work.
  const auto make_report = options.csv || !options.table.empty()
                               ? tables::find_table(options.table).report
                               : analysis::make_report;
  if (asks_for_plain_report(options)) {
    const auto saved =
        source::find_saved_report(options.source.source, context.store, options.json);
    if (saved) {
      print_warnings(saved->warnings);
      fmt::print("{}", saved->text);
      return kExitDone;
    }
  }
  std::unique_ptr<source::AnalysedRun> opened;
  try {
    opened = options.source.open(context, model::Loading::kOnDemand);
  } catch (const source::HangEvidence&) {
    if (!options.table.empty()) throw;
    print_hang_instead({options.source.source}, options.json);
    return kExitDone;
  }
  const model::Attributes& attributes = opened->run.attributes;
  const auto table = attributes.find(job::kTableAttribute);
  const bool is_prose = !options.json && options.table.empty();
  if (is_prose && opened->run.event_count() == 0 && table != attributes.end()) {
    print_lines(table->second);
    fmt::print("# This run has no timeline, so there is no overlap to report.\n");
    return kExitDone;
  }
  if (opened->run.event_count() == 0) {
    opened->run.warn("no_timeline", "This run has no events, so its figures of 0 mean nothing.");
    print_warnings({opened->run.warnings.back()});
  }
  const analysis::Report report = make_report(opened->analysis, opened->analysis.window());
  fmt::print("{}", report_output({opened->analysis, report}, options));
  return kExitDone;
}

}  // namespace

Verb report_verb() {
  const auto options = std::make_shared<ReportOptions>();
  return {
      .name = "report",
      .summary = "Say where the step time goes, and what to do first",
      .details =
          R"(The critical path is the chain of work, across the ranks, that decides how long a step takes.
A finding's gain is predicted by a replay, as in `weft whatif`; gains overlap, and do not add up.
Communication is exposed while its rank computes nothing. Traces are read without being saved.

Steps are ranges called ProfilerStep#N, the forward passes of vLLM, SGLang or TensorRT-LLM, or JAX's
steps. --step-name train chooses ranges called train, train#N or "train N" instead. --window cuts
events at its edges, and either end may be left out. Ranks that --ranks hides still count as peers.

"Mostly on" names the ranks that have nine tenths of a kind's time. A rank's bar divides its span by
kind, and is no timeline: = is compute, + hidden and # exposed communication, and . copies or idle.
A dash is a value that is unknown or does not apply.
`weft explain` describes each column, and docs/reports.md the kinds of finding and the JSON.

Examples:
  weft report traces/
  weft report baseline --ranks 0,4-7 --window 2ms:10ms
  weft report baseline --steps 3-5 --per-step
  weft report 3 --collectives --json
  weft report baseline --table critical_path_names
  weft report baseline --table causes --csv)",
      .options = options->source.before(
          {{"--collectives", &options->detail.collectives, "",
            "List every collective, and who came last"},
           {"--per-step", &options->detail.per_step, "", "List each step of each rank"},
           {"--all", &options->detail.all, "",
            "List every finding, rank, step and kernel, with whole names"},
           {"--table", &options->table, "NAME", tables::table_names()},
           csv_option(options->csv),
           json_option(options->json)}),
      .run = [options](const Context& context) { return run_report(*options, context); }};
}

}  // namespace weft::cli
