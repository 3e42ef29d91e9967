#include "profiler/replay/replay.h"

#include <fmt/format.h>

#include <memory>

#include "profiler/bench/backends.h"
#include "profiler/bench/launch.h"
#include "profiler/cli/common.h"
#include "profiler/cli/launched_verb.h"
#include "profiler/cli/progress_line.h"
#include "profiler/cli/replay_format.h"
#include "profiler/cli/verbs.h"
#include "profiler/replay/plan/describe.h"

namespace weft::cli {
namespace {

struct ReplayOptions {
  replay::Flags flags;
  std::string name;
  std::string rank_folder;
  bool dry_run = false;
  bool json = false;
};

int print_replay_plan(const ReplayOptions& options, const Context& context) {
  if (bench::is_later_rank()) return kExitDone;
  replay::make_settings(options.flags);  // A dry run refuses the flags that a real one would.
  const replay::Plan plan = replay::make_plan(
      options.flags.source,
      replay::make_plan_options(options.flags, context.store, ProgressLine().callback()));
  const std::string text = options.json ? replay::plan_json(plan) : replay::plan_text(plan);
  fmt::print("{}{}", text, text.ends_with('\n') ? "" : "\n");
  return kExitDone;
}

int save_and_print_replay(replay::Replay& done, const ReplayOptions& options,
                          const Context& context) {
  const std::string table = done.failure ? "" : replay_text(done);
  if (!options.json) fmt::print("{}", table);
  replay::save(done, options.name, table, context.store);
  const std::string saved = saved_text(done.run_id, done.run, context);
  if (done.failure) {
    throw Error(done.failure->code(), fmt::format("{} {}", done.failure->what(), saved));
  }
  if (options.json) {
    print_replay_json(done);
  } else {
    fmt::print("# {}\n", saved);
  }
  print_warnings(done.run.warnings);
  return done.summary.wrong == 0 ? kExitDone : kExitCheckFailed;
}

int run_replay(const ReplayOptions& options, const Context& context) {
  if (!options.rank_folder.empty()) {
    return replay::serve_replay(options.flags, options.rank_folder, ProgressLine().callback())
               ? kExitDone
               : kExitFailure;
  }
  if (options.dry_run) return print_replay_plan(options, context);
  return telling_bad_usage_once([&] {
    auto done = replay::run(options.flags, context.store, options.name, ProgressLine().callback());
    return done ? save_and_print_replay(*done, options, context) : kExitDone;
  });
}

std::vector<Option> replay_options(ReplayOptions& target) {
  replay::Flags& flags = target.flags;
  return {
      {"SOURCE", &flags.source, "", "PyTorch execution traces, Kineto traces or a stored run",
       true},
      {"--backend", &flags.backend, "NAME", bench::kBackendHelp},
      {"--dry-run", &target.dry_run, "", "Check the ranks against each other, and print the plan"},
      {"-n,--iters", &flags.iterations, "N", "Timed passes (default: 10)"},
      {"--steps", &flags.steps, "LIST", "Only these steps, as in 3,5-7"},
      {"--gaps", &flags.gaps, "", "Idle between calls as long as the job computed"},
      {"--from-rank", &flags.from_rank, "R", "Read only this rank's calls, and derive the others'"},
      {"--ranks", &flags.ranks, "N", "The job's size, where its trace does not say"},
      {"--link", &flags.link, "RATE", "Pace what each rank sends on shm, as in 500MB/s"},
      {"--no-check", &flags.no_check, "", "Leave out the pass that checks results"},
      {"--no-trace", &flags.no_trace, "", "Leave out the pass that makes the timeline"},
      {"--seed", &flags.seed, "N", "Check with other patterns (0 to 9999)"},
      {"-T,--timeout", &flags.timeout, "SECONDS", "How long to wait for a rank (default: 300)"},
      {"--name", &target.name, "RUN", "The run's name (default: the source's, with -replay)"},
      json_option(target.json),
      {.names = bench::kRankFolderOption, .target = &target.rank_folder, .hidden = true}};
}

}  // namespace

Verb replay_verb() {
  const auto options = std::make_shared<ReplayOptions>();
  return {
      .name = "replay",
      .summary = "Make a recorded job's collectives again, without its model",
      .details =
          R"(weft starts the ranks itself, unless mpirun, torchrun or srun did, and saves the replay as a run.
The exit code is 1 if any result is wrong, and 2 if the recorded ranks disagree.

Examples:
  weft replay traces/et --dry-run
  weft replay traces/et --link 500MB/s --name slow-link
  weft replay traces/kineto --gaps --steps 3-5
  weft replay rank0.json.gz --ranks 8
  mpirun -n 4 weft replay traces/et --backend mpi)",
      .options = replay_options(*options),
      .run = [options](const Context& context) { return run_replay(*options, context); },
      .is_told_elsewhere = leave_bad_usage_to_rank_zero};
}

}  // namespace weft::cli
