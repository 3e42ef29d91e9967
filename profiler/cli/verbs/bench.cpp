#include <fmt/format.h>

#include <memory>
#include <ostream>

#include "profiler/bench/benchmark.h"
#include "profiler/bench/flags.h"
#include "profiler/bench/workloads/workload.h"
#include "profiler/cli/bench_text.h"
#include "profiler/cli/common.h"
#include "profiler/cli/launched_verb.h"
#include "profiler/cli/progress_line.h"
#include "profiler/cli/verbs.h"
#include "profiler/export/output_file.h"

namespace weft::cli {
namespace {

struct BenchOptions : JobOptions {
  std::string json_file;
};

std::string bench_json(const bench::Benchmark& benchmark) {
  const model::Run& run = benchmark.run;
  model::JsonWriter json;
  json.begin_object().field("id", benchmark.run_id);
  json.field("name", benchmark.run_id ? std::optional(run.name) : std::nullopt);
  bench::write_results(json, benchmark.results, benchmark.settings, benchmark.backend);
  write_caveats(json, run.attributes, run.warnings);
  return json.end_object().text() + '\n';
}

int run_bench(const BenchOptions& options, const Context& context) {
  const auto check_outputs = [&] {
    if (!options.json_file.empty()) writers::check_output_place(options.json_file);
    source::check_can_save(context.store, options.name);
  };
  const auto member = job::find_membership(options.flags, options.flags.has("--ranks"));
  auto done = bench::measure(options.flags, member, check_outputs, ProgressLine().callback());
  if (!done) return kExitDone;
  save_and_print(*done, bench_text(*done), options, context, [&] {
    if (options.json) fmt::print("{}", bench_json(*done));
    if (options.json_file.empty()) return;
    writers::write_whole_file(options.json_file,
                              [&](std::ostream& file) { file << bench_json(*done); });
  });
  return bench::total_wrong(done->results) == 0 ? kExitDone : kExitCheckFailed;
}

}  // namespace

Verb bench_verb() {
  const auto options = std::make_shared<BenchOptions>(BenchOptions{{bench::make_flags()}});
  std::vector<Option> all =
      options->all("OP", bench::op_names(), "The run's name (default: the op's)");
  all.push_back({"-J,--output_file", &options->json_file, "FILE", "Write that object to a file"});
  return {
      .name = "bench",
      .summary = "Check, trace and time a collective or a fused op",
      .details =
          R"(weft starts up to 64 ranks itself, unless mpirun, torchrun or srun did. It checks the results
against exact ones, traces seven calls at each size, times the op without checks or tracing, and
saves all that as a run. The exit code is 1 if a result is wrong. If a rank fails or you interrupt,
it is 3, and the finished sizes and the trace so far are saved.

Flags, columns and bandwidths follow nccl-tests, and size suffixes are powers of 1024. Its -t, -g,
-p, -G, -y, -x, -C, -I, -S and -M are refused unless they have their default values. A time is the
mean over blocking calls, or on a GPU over calls queued on one stream. Buffers have the largest
size, so a large -e keeps small sizes out of the caches. A rank's part is rounded down to 16 bytes.
Ranks are pinned to cores if there are enough; choose which with taskset.

Sizes: all_gather's is its whole output, reduce_scatter's its whole input, an all-to-all's the most
that a rank sends or receives, and pass_q_decode's all ranks' queries.
Types: float64, float32, float16, bfloat16, int64, int32, int8, uint8 (or double, float, half). The
fused ops, and those that only move data, also take float8_e4m3fn (f8e4m3), which `all` leaves out.
--splits weighs what each of W ranks is sent in an all-to-all (W numbers, or W x W with a row for
each sender), the buffers of all_reduce_coalesced, or the W shards of pass_q_decode's cache.

A fused op (by default 2048,1024,1024; the ranks must divide M) is timed as the GEMM alone, unfused,
fused, and as the library chooses, in interleaved rounds. Each time is the slowest rank's median.
Overlap efficiency is 1 - (fused - gemm) / (unfused - gemm). It is unknown where there is under 5%
to hide, or too much noise. A sweep of M says from which M fusing gains 3% or more.

Under a launcher, rank 0 alone prints and saves, and the ranks need no shared file system. If rank 0
is killed, the figures are lost; `weft import` of its $TMPDIR/weft-capture-* recovers the trace.

JSON: id, name, the caveats and results[]. The run keeps those in its attribute `bench`.
  any op        op, backend, backend_reason, ranks, dtype, redop, symmetric, paced_link, bytes,
                count, time_us, algbw_gbps, busbw_gbps, wrong
  a collective  in_place, with the last four again
  a fused op    m, n, k, gemm_us, unfused_us, fused_us, overlap_efficiency, path, chunks,
                path_reason; a sweep adds fusing_pays_from_m
  on a GPU      gpu, simulated, shares_gpu
  where given   root, algorithm, buffers, splits[], tokens, heads, kv_heads, head_dim, context

Examples:
  weft bench all_reduce -b 8 -e 64M -f 2
  weft bench reduce_scatter --ranks 4 -d bfloat16 -o avg --json
  weft bench all_to_all_single --ranks 3 --splits 3,0,1 -e 1M
  weft bench all_gather_matmul --shape 32:4096,1024,1024 --link 200MB/s --name slow-link
  weft bench matmul_reduce_scatter --backend cuda --ranks 8 -d bfloat16 --shape 8192,8192,1024
  mpirun -n 4 weft bench all_reduce --backend mpi)",
      .options = all,
      .run =
          [options](const Context& context) {
            return telling_errors_once([&] { return run_bench(*options, context); });
          },
      .is_told_elsewhere = leave_bad_usage_to_rank_zero};
}

}  // namespace weft::cli
