#include <fmt/core.h>

#include <memory>

#include "profiler/bench/benchmark.h"
#include "profiler/bench/launch.h"
#include "profiler/bench/workload.h"
#include "profiler/cli/bench_text.h"
#include "profiler/cli/common.h"
#include "profiler/cli/progress_line.h"
#include "profiler/cli/verbs.h"
#include "storage/model/text.h"

namespace weft::cli {
namespace {

struct BenchOptions {
  bench::Flags flags;
  std::string name;
  std::string rank_folder;
  bool json = false;
};

void print_bench_json(const bench::Benchmark& benchmark) {
  const model::Run& run = benchmark.run;
  model::JsonWriter json;
  json.begin_object().field("id", benchmark.run_id);
  json.field("name", benchmark.run_id ? std::optional(run.name) : std::nullopt);
  bench::write_results(json, benchmark.results, benchmark.settings);
  write_caveats(json, run.attributes, run.warnings);
  fmt::print("{}\n", json.end_object().text());
}

int run_bench(const BenchOptions& options, const Context& context) {
  if (!options.rank_folder.empty()) {
    return bench::serve_benchmark(options.flags, options.rank_folder, ProgressLine().callback())
               ? kExitDone
               : kExitFailure;
  }
  const auto benchmark = bench::measure_and_save(options.flags, options.name, context.store);
  const std::string saved =
      benchmark.run_id ? fmt::format("Saved as {} in {}.", model::printable(benchmark.run.name),
                                     model::printable(context.store.string()))
                       : "Nothing was saved.";
  if (options.json) {
    print_bench_json(benchmark);
  } else {
    fmt::print("{}", bench_text(benchmark));
  }
  if (const auto& failure = benchmark.failure) {
    throw Error(failure->code(), fmt::format("{} {}", failure->what(), saved));
  }
  if (!options.json) fmt::print("# {}\n", saved);
  print_warnings(benchmark.run.warnings);
  return bench::total_wrong(benchmark.results) == 0 ? kExitDone : kExitCheckFailed;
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
      .details = R"(weft starts the ranks itself, and saves the figures and a short trace as a run.
Sizes and bandwidths follow nccl-tests. The exit code is 1 if any result is wrong.

Examples:
  weft bench all_reduce -b 8 -e 64M -f 2
  weft bench reduce_scatter --ranks 4 -d bfloat16 -o avg --json
  weft bench all_gather_matmul --shape 2048,1024,1024 --link 200MB/s --name slow-link)",
      .options = bench_options(*options),
      .run = [options](const Context& context) { return run_bench(*options, context); }};
}

}  // namespace weft::cli
