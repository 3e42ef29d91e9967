#include <fmt/format.h>

#include <memory>

#include "profiler/cli/common.h"
#include "profiler/cli/progress_line.h"
#include "profiler/cli/verbs.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

struct ImportOptions {
  std::vector<std::string> paths;
  std::string name;
  bool json = false;
};

int run_import(const ImportOptions& options, const Context& context) {
  const std::vector<std::filesystem::path> paths(options.paths.begin(), options.paths.end());
  const source::RunInfo run =
      source::import_traces(paths, options.name, context.store, ProgressLine().callback());
  print_warnings(run.warnings);
  if (!run.same_as.empty()) {
    fmt::print(stderr,
               "note: already imported: these are the same events as {}. `weft remove {}` drops "
               "the new copy.\n",
               model::printable(run.same_as), run.id);
  }
  if (options.json) {
    print_run_json(run);
  } else {
    print_saved(stdout, run, context);
  }
  return kExitDone;
}

}  // namespace

Verb import_verb() {
  const auto options = std::make_shared<ImportOptions>();
  return {
      .name = "import",
      .summary = "Save PyTorch, Nsight Systems or JAX traces, or spools, as one run",
      .details =
          R"(Files are told apart by content, and may be in gzip or zstd. A name that is taken gains a
suffix, so no run is ever replaced.

Examples:
  weft import traces/
  weft import rank0.json.gz rank1.json.gz --name baseline)",
      .options = {{.names = "PATH",
                   .target = &options->paths,
                   .help = "Trace files, folders of them, or - for standard input",
                   .required = true},
                  {"--name", &options->name, "RUN",
                   "The run's name (default: from the first path)"},
                  json_option(options->json)},
      .run = [options](const Context& context) { return run_import(*options, context); }};
}

}  // namespace weft::cli
