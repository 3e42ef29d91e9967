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
      .summary = "Run a traced job's collectives again, without its model",
      .details =
          R"(weft starts up to 64 ranks itself, unless mpirun, torchrun or srun started as many as the job had.
It makes one pass that checks every result, one for the timeline, and then the timed ones, and saves
the replay as a run. The exit code is 1 if a result is wrong. It is 2 if the recorded ranks disagree
on a call or wait for each other in a circle, or if the buffers do not fit in memory.

PyTorch's execution traces have exact sizes and splits, and under NCCL groups and waits, but no
times: put Kineto traces of the same calls in their folder for those. Kineto traces alone need
record_shapes=True, and lack the splits of groups of over 30 ranks. From one rank's file, or with
--from-rank, the other ranks make the same calls, for jobs of up to 1,024 ranks.

Each guess is a warning, which --dry-run lists and `weft explain` describes. PyTorch records no
reduce op, so its reductions become sums. A fused or coalesced op becomes one collective with no
GEMM. Message tags are ignored, and a receive from any source is refused. On GPUs, each call is
awaited before the next, so calls of different groups do not overlap. Sums of 1-byte types are
checked on zeros only in groups of over 127 ranks, and those of bfloat16 in groups of over 256.

A row of the summary covers one op, type and size. Its percentiles are over all ranks and timed
passes, and include waiting for stragglers. "One pass" is the slowest rank's median.

JSON: id, name, dry_run, backend, iterations, gaps, wrong, pass_us, the caveats, and
  results[]        op, dtype, bytes, ranks, calls, total_us, p50_us, p90_us, p99_us, algbw_gbps,
                   busbw_gbps, recorded_p50_us, recorded_p90_us, recorded_p99_us
  groups[]         name, size, ranks[], inferred
  ranks[]          rank, wrong, calls[]
  ranks[].calls[]  op, dtype, in_elems, out_elems, in_split_elems[], out_split_elems[], group_index,
                   async, step, time_us, recorded_us, gap_us; where they apply, redop, root, peer,
                   wait_before, joins_next, recorded_op, recorded_dtype
A dry run has only name, dry_run, warnings[], groups[] and the ranks' calls.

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
