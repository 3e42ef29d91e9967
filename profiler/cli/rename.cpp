#include <fmt/format.h>

#include <memory>

#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "storage/sqlite/store.h"

namespace weft::cli {
namespace {

struct RenameOptions {
  std::string run;
  std::string name;
  bool json = false;
};

int run_rename(const RenameOptions& options, const Context& context) {
  const store::RunInfo run = store::rename_run(context.store, options.run, options.name);
  if (options.json) {
    print_run_json(run);
  } else {
    fmt::print("Run {} is now {}.\n", run.id, run.name);
  }
  return kExitDone;
}

}  // namespace

Verb rename_verb() {
  const auto options = std::make_shared<RenameOptions>();
  return {.name = "rename",
          .summary = "Give a stored run another name",
          .details = "Its id stays the same.\n\nExamples:\n  weft rename 3 baseline",
          .options = {{"RUN", &options->run, "", "Its name or id", true},
                      {"NAME", &options->name, "", "A name that no other run has", true},
                      json_option(options->json)},
          .run = [options](const Context& context) { return run_rename(*options, context); }};
}

}  // namespace weft::cli
