#include <fmt/core.h>

#include <memory>

#include "profiler/cli/verbs.h"
#include "storage/sqlite/store.h"

namespace weft::cli {
namespace {

struct RenameOptions {
  std::string run;
  std::string name;
};

}  // namespace

Verb rename_verb() {
  const auto options = std::make_shared<RenameOptions>();
  return {.name = "rename",
          .summary = "Give a stored run another name",
          .details = "Its id stays the same.\n\nExample:\n  weft rename 3 baseline",
          .options = {{"RUN", &options->run, "", "Its name or id", true},
                      {"NAME", &options->name, "", "A name that no other run has", true}},
          .run = [options](const Context& context) {
            const store::RunInfo run =
                store::rename_run(context.store, options->run, options->name);
            fmt::print("Run {} is now {}.\n", run.id, run.name);
            return kExitDone;
          }};
}

}  // namespace weft::cli
