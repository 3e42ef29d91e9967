#include <fmt/format.h>

#include <memory>
#include <sstream>

#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "storage/model/text.h"
#include "storage/sqlite/store.h"
#include "weft/error.h"

namespace weft::cli {
namespace {

struct NoteOptions {
  std::string run;
  std::string text;
  bool clear = false;
  bool json = false;
};

int run_note(const NoteOptions& options, const Context& context) {
  if (options.clear && !options.text.empty()) {
    throw Error(ErrorCode::kInvalidArgument, "give either a note or --clear, not both.");
  }
  const bool changes = options.clear || !options.text.empty();
  const store::RunInfo run = changes ? store::set_note(context.store, options.run, options.text)
                                     : store::find_run(context.store, options.run);
  if (options.json) {
    print_run_json(run);
  } else if (changes) {
    fmt::print("{} the note of run {}.\n", options.clear ? "Cleared" : "Set", run.id);
  } else {
    std::istringstream lines(run.note);
    for (std::string line; std::getline(lines, line);) fmt::print("{}\n", model::printable(line));
  }
  return kExitDone;
}

}  // namespace

Verb note_verb() {
  const auto options = std::make_shared<NoteOptions>();
  return {
      .name = "note",
      .summary = "Set, show or clear a stored run's note",
      .details = R"(`weft list` shows the start of each note.

Examples:
  weft note baseline "bucket size 25 MB, commit 1a2b3c"
  weft note baseline
  weft note baseline --clear)",
      .options = {{"RUN", &options->run, "", "Its name or id", true},
                  {"TEXT", &options->text, "", "Replaces the note. Without it, the note is shown"},
                  {"--clear", &options->clear, "", "Remove the note"},
                  json_option(options->json)},
      .run = [options](const Context& context) { return run_note(*options, context); }};
}

}  // namespace weft::cli
