#include <fmt/format.h>

#include <memory>

#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "profiler/record/recording.h"

namespace weft::cli {
namespace {

// Standard output belongs to the command.
int run_record(const record::Request& request, const Context& context) {
  const record::Recording recording = record::record_command(request, context.store);
  for (const std::string& note : recording.notes) fmt::print(stderr, "weft: {}\n", note);
  if (recording.saved) {
    print_warnings(recording.saved->warnings);
    if (!recording.hang.empty()) fmt::print(stderr, "weft: {}\n", recording.hang);
    print_saved(stderr, *recording.saved, context, recording.hang.empty() ? "report" : "hang");
  }
  return recording.exit.code;
}

}  // namespace

Verb record_verb() {
  const auto options = std::make_shared<record::Request>();
  return {
      .name = "record",
      .summary = "Run any program, and save its NVTX ranges and GPU work as a run",
      .details =
          R"(Everything after -- is the command. It and all its child processes are captured unmodified.
It keeps stdin and stdout, always runs to its end, and gives weft its exit code. If a job of weft's
library or NCCL hangs, stop it: `weft hang RUN` then names the rank at fault.

--delay and --duration take seconds, or a unit as in 200ms. A range that begins within the bounds is
kept whole. --capture-range holds for all threads and processes of the rank that opens the range, so
each rank must open its own. Signals reach the command, and weft saves the run when that ends. If it
cannot, the exit code is 3 and the spools are kept.

A process's rank is the first that is set of WEFT_RANK, RANK, OMPI_COMM_WORLD_RANK, PMI_RANK,
SLURM_PROCID and PMIX_RANK. weft reaches processes through NVTX_INJECTION64_PATH,
CUDA_INJECTION64_PATH, WEFT_SPOOL_DIR and WEFT_CAPTURE_*. Each writes a spool that is valid at every
instant, so a killed process keeps its ranges; it loses up to 1 MiB of GPU records for each thread.
Spools have no checksum. `weft import` reads all that are under a folder, so use a new one each job.

NVTX ranges and marks keep their domain, category and first payload as args, but not their colour.
NCCL's gain communicator, op, bytes, and root, peer or reduce_op. GPU work gets the categories,
names and args of PyTorch's profiler, and the arg "nvtx range". Calls that only poll are left out,
and a stream's waits for a value in memory show as gaps.

Examples:
  weft record -- python train.py
  weft record --delay 60 --duration 5 -- torchrun --nproc-per-node 8 train.py
  weft record --capture-range step --name tuned -- mpirun -n 4 ./solver
  srun weft record --spool-dir spools --no-save -- ./solver && weft import spools)",
      .options = {{"--name", &options->name, "RUN", "The run's name (default: the program's)"},
                  {"--delay", &options->delay, "SECONDS", "Capture nothing before this time"},
                  {"--duration", &options->duration, "SECONDS", "Capture for this long"},
                  {"--capture-range", &options->range, "NAME",
                   "Capture only while an NVTX range of this name is open"},
                  {"--spool-dir", &options->spool_folder, "FOLDER",
                   "Keep the raw capture here, for `weft import`"},
                  {"--no-save", &options->no_save, "", "Only fill --spool-dir; save no run"}},
      .run = [options](const Context& context) { return run_record(*options, context); },
      .command = &options->command};
}

}  // namespace weft::cli
