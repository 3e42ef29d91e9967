#include "profiler/source/hang.h"

#include "profiler/cli/common.h"
#include "profiler/cli/progress_line.h"
#include "profiler/cli/verbs.h"
#include "profiler/export/hang.h"
#include "profiler/tables/hang.h"

namespace weft::cli {
namespace {

struct HangOptions {
  std::vector<std::string> paths;
  std::string output;
  bool all = false;
  bool json = false;
};

int run_hang(const HangOptions& options, const std::filesystem::path& store = {}) {
  if (!options.output.empty()) writers::check_hang_export(options.output, {});
  const hang::Diagnosis diagnosis =
      source::diagnose_hang_or_run(options.paths, store, ProgressLine().callback());
  fmt::print("{}", options.json ? tables::hang_as_json(diagnosis) + '\n'
                                : tables::hang_as_text(diagnosis, options.all));
  if (!options.output.empty()) {
    writers::export_hang(diagnosis, options.output);
    std::fflush(stdout);
    fmt::print(stderr, "Wrote {}\n", model::printable(options.output));
  }
  return diagnosis.is_healthy() ? kExitDone : kExitCheckFailed;
}

}  // namespace

void print_hang_instead(const std::vector<std::string>& paths, bool as_json) {
  fmt::print(stderr,
             "note: these are a job's dumps or its log, not a trace, so nothing is timed or "
             "saved. `weft hang` says:\n");
  run_hang({.paths = paths, .json = as_json});
}

Verb hang_verb() {
  const auto options = std::make_shared<HangOptions>();
  return {
      .name = "hang",
      .summary = "Name the ranks that stopped a job, from its dumps or its log",
      .details =
          R"(Reads PyTorch's flight-recorder dumps, as pickle or JSON; nothing in a pickle is run. Without
dumps, it reads the NCCL watchdog's lines in the job's log. Exits with 1 if it finds a fault, and
with 0 if the job is healthy. For dumps, start the job with:
  export TORCH_FR_BUFFER_SIZE=2000
  export TORCH_NCCL_DUMP_ON_TIMEOUT=1
  export TORCH_FR_DUMP_TEMP_FILE=/shared/dumps/rank_

It also reads a run of `weft record`, or its spools, if the job used weft's library or NCCL 2.25 or
later, and was recorded whole. A dump may have 256 MiB, 16 million values and 32 levels of nesting.
One that is larger, cut off or left from an earlier run counts as missing.

JSON: name, evidence (dumps or log), healthy, headline, rank_count, call_count, culprit_ranks,
suspect_ranks, waiting_ranks, missing_ranks, warnings, faults[] (cause, certainty, culprit_ranks,
suspect_ranks, what, evidence, next, own_call) and waits[] (ranks, awaited_ranks, distance). Each
fault, own_call and wait also has its call's group, group_description, op, number, peer, tensors and
source.

Examples:
  weft hang /shared/dumps -o hang.html
  weft hang node0.tar.gz node1.tar.gz --json
  weft hang slurm-1234.out)",
      .options =
          {{"PATH", &options->paths, "",
            "Dumps or logs, folders or archives of them, a recorded run, or - for standard input",
            true},
           {"-o,--output", &options->output, "FILE", "Also draw it, as .svg, .png or .html"},
           {"--all", &options->all, "", "List every fault and every wait"},
           json_option(options->json)},
      .run = [options](const Context& context) { return run_hang(*options, context.store); }};
}

}  // namespace weft::cli
