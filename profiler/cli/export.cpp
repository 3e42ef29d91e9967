#include "profiler/export/export.h"

#include <fmt/core.h>

#include <memory>

#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

struct ExportVerbOptions {
  SourceOptions source;
  std::string output;
  bool json = false;
};

int run_export(const ExportVerbOptions& options, const Context& context) {
  writers::check_export_path(options.output);
  const Selected selected = options.source.open(context);
  writers::export_run(selected.run, options.output,
                      {.window = selected.window, .origin_ns = selected.origin_ns});
  if (options.json) {
    model::JsonWriter json;
    json.begin_object().field("name", selected.run.name).field("output", options.output);
    write_caveats(json, selected.run.attributes, selected.run.warnings);
    fmt::print("{}\n", json.end_object().text());
  } else {
    fmt::print("Wrote {}\n", model::printable(options.output));
  }
  return kExitDone;
}

}  // namespace

Verb export_verb() {
  const auto options = std::make_shared<ExportVerbOptions>();
  return {.name = "export",
          .summary = "Write a run's timeline as a picture",
          .details = R"(The suffix chooses the format: .svg. No display is needed.

Examples:
  weft export traces/ --output timeline.svg
  weft export baseline --ranks 0-1 --window 2ms:10ms -o step.svg)",
          .options = options->source.before(
              {{"-o,--output", &options->output, "FILE", "The file to write", true},
               json_option(options->json)}),
          .run = [options](const Context& context) { return run_export(*options, context); }};
}

}  // namespace weft::cli
