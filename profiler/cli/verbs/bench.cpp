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
          R"(weft starts the ranks itself, unless mpirun, torchrun or srun did, and saves the figures and a
short trace as a run. Flags and bandwidths follow nccl-tests. The exit code is 1 if any result is wrong.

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
