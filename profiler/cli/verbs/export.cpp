#include "profiler/export/export.h"

#include "profiler/cli/common.h"
#include "profiler/cli/progress_line.h"
#include "profiler/cli/verbs.h"
#include "profiler/export/hang.h"
#include "profiler/source/hang.h"
#include "profiler/source/run_map.h"

namespace weft::cli {
namespace {

struct ExportVerbOptions {
  SourceOptions source;
  std::string output;
  writers::ExportOptions look;
  bool json = false;
};

int report_export(const ExportVerbOptions& options, const std::string& name,
                  const model::Attributes& attributes,
                  const std::vector<model::Warning>& warnings) {
  if (options.json) {
    model::JsonWriter json;
    json.begin_object().field("name", name).field("output", options.output);
    write_caveats(json, attributes, warnings);
    fmt::print("{}\n", json.end_object().text());
  } else {
    fmt::print("Wrote {}\n", model::printable(options.output));
  }
  return kExitDone;
}

int export_dumps(const ExportVerbOptions& options) {
  const analysis::Selection& selection = options.source.selection;
  if (!selection.ranks.empty() || !selection.steps.empty() || !selection.window.empty()) {
    throw Error(ErrorCode::kInvalidArgument,
                "a hang is drawn whole. Drop --ranks, --steps and --window.");
  }
  writers::check_hang_export(options.output, options.look);
  const hang::Diagnosis diagnosis = source::diagnose_hang(
      std::array{std::filesystem::path(options.source.source)}, ProgressLine().callback());
  print_warnings(diagnosis.warnings);
  writers::export_hang(diagnosis, options.output, options.look);
  return report_export(options, diagnosis.name, {}, diagnosis.warnings);
}

/// Of a run that would not stay in memory, only the chosen ranks are loaded. But a page has
/// findings, which would blame the network for the waits that the other ranks cause.
std::unique_ptr<source::AnalysedRun> open_for_export(const SourceOptions& options, bool is_page,
                                                     const Context& context) {
  options.selection.check();
  const analysis::Rules rules = options.rules.read();
  model::Run run = source::open(options.source, context.store, ProgressLine().callback(),
                                model::Loading::kOnDemand);
  const bool is_large = std::ranges::any_of(
      run.ranks, [](const model::Rank& rank) { return rank.stored != nullptr; });
  if (is_page && !source::timeline_fits_memory(static_cast<std::int64_t>(run.event_count()))) {
    throw Error(
        ErrorCode::kInvalidArgument,
        "a page needs every rank in memory, and this run is too large for this machine. Use "
        "`weft report`, or export a few --ranks as a picture.");
  }
  source::load_ranks(run, is_large && !is_page ? options.selection.ranks : "",
                     source::find_large_run(options.source, context.store), context.store,
                     ProgressLine().callback());
  auto opened = std::make_unique<source::AnalysedRun>(std::move(run), rules, options.selection);
  print_warnings(opened->run.warnings);
  return opened;
}

int run_export(const ExportVerbOptions& options, const Context& context) try {
  writers::check_export(options.output, options.look);
  const auto opened = open_for_export(options.source, options.output.ends_with(".html"), context);
  writers::export_selection(opened->run, opened->analysis, options.output, options.look);
  return report_export(options, opened->run.name, opened->run.attributes, opened->run.warnings);
} catch (const source::HangEvidence&) {
  return export_dumps(options);
}

}  // namespace

Verb export_verb() {
  const auto options = std::make_shared<ExportVerbOptions>();
  return {
      .name = "export",
      .summary = "Write a run for another viewer, or as a picture, a table or a page",
      .details = R"(The suffix chooses the format. None needs a display.
  .json, .json.gz  Chrome's trace format, with all ranks; weft reads it back
  .pftrace         Perfetto's protobuf
  .svg, .png       The timeline as a picture
  .csv             A line for each event
  .html            The report as one page, with charts and timelines
Of a hang's dumps or log, .svg, .png and .html show the calls around the fault, and who waits.

The file appears whole or not at all, and never replaces a trace that the run came from. Times are
on one aligned clock. Traces gain a track of exposed communication; a tool that rewrites the JSON
must keep its top-level key "weft", or all ranks are read as one. Pictures are 600 to 8000 wide.
The page loads nothing, and shows up to 10 findings and 12 ranks; choose a part to see others.

The CSV's columns are rank, process, thread, category, name, work, step, start_ns (from the first
work), duration_ns, correlation, args and caveats. So that a spreadsheet runs nothing, text that
starts with =, +, - or @ gains a ', control characters become escapes, and cells end at 32,000
bytes. All of weft's CSV follows these rules.

JSON: name, output and the caveats.

Examples:
  weft export traces/ --output timeline.svg
  weft export traces/ --output report.html
  weft export traces/ --steps 3-5 -o steps.pftrace
  weft export baseline --ranks 0-1 --window 2ms:10ms -o step.svg)",
      .options = options->source.before(
          {{"-o,--output", &options->output, "FILE", "The file to write", true},
           {"--width", &options->look.width, "PIXELS", "A picture's width (default: 1200)"},
           {"--scale", &options->look.scale, "N", "A PNG's pixels for each of those (default: 2)"},
           {"--theme", &options->look.theme, "NAME",
            "A picture's or page's colours: light (default) or dark"},
           json_option(options->json)}),
      .run = [options](const Context& context) { return run_export(*options, context); }};
}

}  // namespace weft::cli
