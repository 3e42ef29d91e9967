#include "profiler/replay/replay.h"

#include <fmt/format.h>

#include <memory>

#include "profiler/cli/launched_verb.h"
#include "profiler/cli/progress_line.h"
#include "profiler/cli/replay_format.h"
#include "profiler/cli/verbs.h"
#include "profiler/replay/plan/describe.h"

namespace weft::cli {
namespace {

int run_replay(const JobOptions& options, const Context& context) {
  if (options.flags.has("--dry-run")) {
    if (job::is_later_rank()) return kExitDone;
    const replay::Plan plan =
        replay::read_plan(options.flags, context.store, ProgressLine().callback());
    const std::string text = options.json ? replay::plan_json(plan) : replay::plan_text(plan);
    fmt::print("{}{}", text, text.ends_with('\n') ? "" : "\n");
    return kExitDone;
  }
  auto done = replay::run(options.flags, context.store, options.name, ProgressLine().callback());
  if (!done) return kExitDone;
  save_and_print(*done, done->failure ? "" : replay_text(*done), options, context, [&] {
    if (options.json && !done->failure) print_replay_json(*done);
  });
  return done->summary.wrong == 0 ? kExitDone : kExitCheckFailed;
}

}  // namespace

Verb replay_verb() {
  const auto options = std::make_shared<JobOptions>(JobOptions{replay::make_flags()});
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
      .options = options->all("SOURCE", "PyTorch execution traces, Kineto traces or a stored run",
                              "The run's name (default: the source's, with -replay)"),
      .run =
          [options](const Context& context) {
            return telling_errors_once([&] { return run_replay(*options, context); });
          },
      .is_told_elsewhere = leave_bad_usage_to_rank_zero};
}

}  // namespace weft::cli
