#include <fmt/format.h>

#include <memory>
#include <ostream>

#include "profiler/bench/backends.h"
#include "profiler/bench/benchmark.h"
#include "profiler/bench/launch.h"
#include "profiler/bench/workload.h"
#include "profiler/cli/bench_text.h"
#include "profiler/cli/common.h"
#include "profiler/cli/launched_verb.h"
#include "profiler/cli/progress_line.h"
#include "profiler/cli/verbs.h"
#include "profiler/export/output_file.h"

namespace weft::cli {
namespace {

struct BenchOptions {
  bench::Flags flags;
  std::vector<std::string> foreign_values = std::vector<std::string>(bench::foreign_flags().size());
  std::string name;
  std::string json_file;
  std::string rank_folder;
  bool json = false;
};

std::string bench_json(const bench::Benchmark& benchmark) {
  const model::Run& run = benchmark.run;
  model::JsonWriter json;
  json.begin_object().field("id", benchmark.run_id);
  json.field("name", benchmark.run_id ? std::optional(run.name) : std::nullopt);
  bench::write_results(json, benchmark.results, benchmark.settings);
  write_caveats(json, run.attributes, run.warnings);
  return json.end_object().text() + '\n';
}

int save_and_print(bench::Benchmark& benchmark, const BenchOptions& options,
                   const Context& context) {
  const std::string table = bench_text(benchmark);
  if (!options.json) fmt::print("{}", table);
  bench::save(benchmark, table, context.store);
  const std::string saved = saved_text(benchmark.run_id, benchmark.run, context);
  if (options.json) fmt::print("{}", bench_json(benchmark));
  if (!options.json_file.empty()) {
    writers::write_whole_file(options.json_file,
                              [&](std::ostream& file) { file << bench_json(benchmark); });
  }
  if (const auto& failure = benchmark.failure) {
    throw Error(failure->code(), fmt::format("{} {}", failure->what(), saved));
  }
  if (!options.json) fmt::print("# {}\n", saved);
  print_warnings(benchmark.run.warnings);
  return bench::total_wrong(benchmark.results) == 0 ? kExitDone : kExitCheckFailed;
}

int run_bench(const BenchOptions& options, const Context& context) {
  if (!options.rank_folder.empty()) {
    return bench::serve_benchmark(options.flags, options.rank_folder, ProgressLine().callback())
               ? kExitDone
               : kExitFailure;
  }
  return telling_bad_usage_once([&] {
    for (std::size_t i = 0; i < options.foreign_values.size(); ++i) {
      bench::foreign_flags()[i].check(options.foreign_values[i]);
    }
    if (!options.json_file.empty() && !bench::is_later_rank())
      writers::check_output_place(options.json_file);
    auto benchmark =
        bench::run(options.flags, options.name, context.store, ProgressLine().callback());
    return benchmark ? save_and_print(*benchmark, options, context) : kExitDone;
  });
}

std::vector<Option> bench_options(BenchOptions& target) {
  std::vector<Option> options = {{"OP", &target.flags.op, "", bench::op_names(), true}};
  for (const bench::FlagSpec& spec : bench::flag_specs()) {
    Option option{.names = spec.names, .value_name = spec.value_name, .help = spec.help};
    std::visit([&](auto member) { option.target = &(target.flags.*member); }, spec.member);
    options.push_back(option);
  }
  options.push_back({"--name", &target.name, "RUN", "The run's name (default: the op's)"});
  options.push_back(json_option(target.json));
  options.push_back({"-J,--output_file", &target.json_file, "FILE", "Write that object to a file"});
  for (std::size_t i = 0; i < target.foreign_values.size(); ++i) {
    options.push_back({.names = bench::foreign_flags()[i].names,
                       .target = &target.foreign_values[i],
                       .hidden = true});
  }
  options.push_back(
      {.names = bench::kRankFolderOption, .target = &target.rank_folder, .hidden = true});
  return options;
}

}  // namespace

Verb bench_verb() {
  const auto options = std::make_shared<BenchOptions>();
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
      .options = bench_options(*options),
      .run = [options](const Context& context) { return run_bench(*options, context); },
      .is_told_elsewhere = leave_bad_usage_to_rank_zero};
}

}  // namespace weft::cli
