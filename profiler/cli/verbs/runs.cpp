// The verbs that add, list and change stored runs.

#include <fmt/ranges.h>

#include "profiler/cli/common.h"
#include "profiler/cli/progress_line.h"
#include "profiler/cli/verbs.h"
#include "profiler/source/hang.h"
#include "storage/sqlite/store.h"

namespace weft::cli {
namespace {

using store::RunInfo;

struct RunOptions {
  std::vector<std::string> items;  ///< Paths, or runs.
  std::string run;
  std::string text;  ///< A name or a note.
  bool clear = false;
  bool json = false;
};

std::string run_remarks(const RunInfo& run) {
  constexpr std::size_t kNoteWidth = 48;
  std::vector<std::string> remarks;
  for (const tables::Caveat& caveat : tables::caveats_of(run.attributes))
    remarks.push_back(caveat.label);
  if (!run.warnings.empty()) remarks.push_back(counted(std::ssize(run.warnings), "warning"));
  if (!run.same_as.empty()) remarks.push_back("same as " + run.same_as);
  if (!run.note.empty()) remarks.push_back(shortened(run.note, kNoteWidth));
  return fmt::to_string(fmt::join(remarks, "; "));
}

tables::Table runs_table(std::vector<RunInfo> infos) {
  using namespace tables;
  using enum Unit;
  tables::Table table;
  const auto runs = rows_of(table, std::move(infos));
  runs.add({"id", kId, "Never used twice in a store"}, &RunInfo::id);
  runs.add({"name", kWord, "Unique in its store"}, &RunInfo::name);
  runs.add({"kind", kWord, "Where it came from"}, &RunInfo::kind);
  runs.add({"rank_count", kCount, "Its ranks", kEverywhere, "ranks"}, &RunInfo::rank_count);
  runs.add({"event_count", kCount, "Its events", kEverywhere, "events"}, &RunInfo::event_count);
  runs.add({"created_utc", kWord, "When it was saved", kEverywhere, "saved (UTC)"},
           &RunInfo::created_utc);
  runs.add({"note", kPhrase, "The user's own", kData},
           [](auto& run) { return unless_empty(run.note); });
  runs.add({"same_as", kWord, "An earlier run with the same events", kData},
           [](auto& run) { return unless_empty(run.same_as); });
  runs.add({"notes", kPhrase, "Its caveats, and those two", kScreens}, run_remarks);
  return table;
}

std::string run_json(const RunInfo& run) {
  model::JsonWriter json;
  write_fields(json.begin_object(), runs_table({run}), 0);
  write_caveats(json, run.attributes, run.warnings);
  return json.end_object().take();
}

std::string runs_json(const std::vector<RunInfo>& runs) {
  model::JsonWriter json;
  json.begin_object().key("runs").begin_array();
  for (const RunInfo& run : runs) json.raw(run_json(run));
  return json.end_array().end_object().take();
}

int done_with(std::string_view line) {
  fmt::print("{}\n", line);
  return kExitDone;
}

int done_saving(const RunInfo& run, const RunOptions& options, const Context& context) {
  print_warnings(run.warnings);
  if (!run.same_as.empty()) {
    fmt::print(stderr,
               "note: already imported: these are the same events as {}. `weft remove {}` drops "
               "the new copy.\n",
               model::printable(run.same_as), run.id);
  }
  if (options.json) return done_with(run_json(run));
  print_saved(stdout, run, context);
  return kExitDone;
}

int run_import(const RunOptions& options, const Context& context) {
  const std::vector<std::filesystem::path> paths(options.items.begin(), options.items.end());
  RunInfo run;
  try {
    run = source::import_traces(paths, options.text, context.store, ProgressLine().callback());
  } catch (const source::HangEvidence&) {
    print_hang_instead(options.items, options.json);
    return kExitDone;
  }
  return done_saving(run, options, context);
}

int run_merge(const RunOptions& options, const Context& context) {
  const std::vector<std::filesystem::path> paths(options.items.begin(), options.items.end());
  const RunInfo run = source::merge_stores(paths, options.run, options.text, context.store,
                                           ProgressLine().callback());
  return done_saving(run, options, context);
}

int run_list(const RunOptions& options, const Context& context) {
  const std::vector<RunInfo> runs = source::list(context.store);
  if (options.json) return done_with(runs_json(runs));
  if (runs.empty()) {
    return done_with(fmt::format("No runs in {}. Add one with `weft import PATH` or `weft demo`.",
                                 model::printable(context.store.string())));
  }
  fmt::print("{}", terminal_text(runs_table(runs), true));
  return kExitDone;
}

int run_remove(const RunOptions& options, const Context& context) {
  const std::vector<RunInfo> removed = store::remove_runs(context.store, options.items);
  if (options.json) return done_with(runs_json(removed));
  for (const RunInfo& run : removed) {
    fmt::print("Removed run {}, {}: {}.\n", run.id, model::printable(run.name),
               counted(run.event_count, "event"));
  }
  return kExitDone;
}

int run_rename(const RunOptions& options, const Context& context) {
  const RunInfo run = store::rename_run(context.store, options.run, options.text);
  return done_with(options.json ? run_json(run)
                                : fmt::format("Run {} is now {}.", run.id, run.name));
}

int run_note(const RunOptions& options, const Context& context) {
  refuse_both(options.clear && !options.text.empty(), "a note or --clear");
  const bool changes = options.clear || !options.text.empty();
  const RunInfo run = changes ? store::set_note(context.store, options.run, options.text)
                              : store::find_run(context.store, options.run);
  if (options.json) return done_with(run_json(run));
  print_lines(changes
                  ? fmt::format("{} the note of run {}.", options.clear ? "Cleared" : "Set", run.id)
                  : run.note);
  return kExitDone;
}

}  // namespace

Verb import_verb() {
  const auto options = std::make_shared<RunOptions>();
  return {
      .name = "import",
      .summary = "Save PyTorch, Nsight Systems or JAX traces, or spools, as one run",
      .details =
          R"(Files are told apart by content: PyTorch (Kineto) or other Chrome JSON in UTF-8, JAX's
*.trace.json.gz, Nsight Systems' SQLite export (or its .nsys-rep, if nsys is on PATH), and spools.
They may be in gzip or zstd, or in a zip or tar archive, which may also be in xz or bzip2. Folders
are read whole, but for hidden files. A name that is taken gains a suffix, so no run is replaced.

A file's rank is its distributedInfo.rank, or else comes from its name (rank-3, worker3, TP-3). In a
file with several devices, each is a rank; Nsight's are numbered by MPI rank, or else in order of
files and devices. Captures of one process are joined, and a copy is counted once. Damage costs at
most the event that it is in. Each guess or repair is a warning, which `weft explain` describes.

A file is refused where it has nesting over 128, a string over 16 MiB, an event over 64 MiB, or over
2^32 - 1 events for one rank; if it expands over 500 times, once past 256 MiB; and if it is an
archive of over 2^20 files. A large run needs room in $TMPDIR: see docs/large-jobs.md.

JSON: id, name, kind, created_utc, rank_count, event_count, note, the caveats, and same_as (an
earlier run with the same events). `rename` and `note` print the same, and `list` and `remove` print
runs[] of it.

Examples:
  weft import traces/
  weft import rank0.json.gz rank1.json.gz --name baseline)",
      .options = {{"PATH", &options->items, "",
                   "Trace files, folders of them, or - for standard input", true},
                  {"--name", &options->text, "RUN",
                   "The run's name (default: from the first path)"},
                  json_option(options->json)},
      .run = [options](const Context& context) { return run_import(*options, context); }};
}

Verb merge_verb() {
  const auto options = std::make_shared<RunOptions>();
  return {
      .name = "merge",
      .summary = "Save the ranks that several hosts imported as one run",
      .details =
          R"(Each host imports its own traces into a store of its own, under your launcher. The merged run is
the one that importing all the traces at once would give. The stores stay as they are.

JSON: as for `weft import`.

Examples:
  mkdir parts
  srun --ntasks-per-node 1 sh -c 'weft import /tmp/traces --db "parts/$(hostname).db"'
  weft merge parts/ --name job)",
      .options = {{"STORE", &options->items, "", "Stores, or folders of *.db files", true},
                  {"--run", &options->run, "RUN",
                   "The run to take from each store (default: its only one)"},
                  {"--name", &options->text, "RUN",
                   "The merged run's name (default: the parts' own, or merged)"},
                  json_option(options->json)},
      .run = [options](const Context& context) { return run_merge(*options, context); }};
}

Verb list_verb() {
  const auto options = std::make_shared<RunOptions>();
  return {.name = "list",
          .summary = "List the stored runs",
          .details = "Examples:\n  weft list\n  weft list --db experiments.db --json",
          .options = {json_option(options->json)},
          .run = [options](const Context& context) { return run_list(*options, context); }};
}

Verb remove_verb() {
  const auto options = std::make_shared<RunOptions>();
  return {
      .name = "remove",
      .summary = "Remove stored runs, and give their space back",
      .details = R"(If one of the runs does not exist, none is removed. Trace files are not touched.

Examples:
  weft remove baseline
  weft remove 3 4 7)",
      .options = {{"RUN", &options->items, "", "Names or ids", true}, json_option(options->json)},
      .run = [options](const Context& context) { return run_remove(*options, context); }};
}

Verb rename_verb() {
  const auto options = std::make_shared<RunOptions>();
  return {.name = "rename",
          .summary = "Give a stored run another name",
          .details = "Its id stays the same.\n\nExamples:\n  weft rename 3 baseline",
          .options = {{"RUN", &options->run, "", "Its name or id", true},
                      {"NAME", &options->text, "", "A name that no other run has", true},
                      json_option(options->json)},
          .run = [options](const Context& context) { return run_rename(*options, context); }};
}

Verb note_verb() {
  const auto options = std::make_shared<RunOptions>();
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
