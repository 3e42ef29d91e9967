#include "profiler/bench/benchmark.h"

#include <fmt/core.h>

#include <cstring>
#include <ostream>

#include "profiler/bench/launch.h"
#include "profiler/bench/runner.h"
#include "profiler/source/source.h"
#include "weft/annotations.h"

namespace weft::bench {
namespace {

static_assert(std::is_trivially_copyable_v<Result>);

std::vector<Result> results_from_bytes(const std::string& bytes) {
  std::vector<Result> results(bytes.size() / sizeof(Result));
  if (!results.empty()) std::memcpy(results.data(), bytes.data(), results.size() * sizeof(Result));
  return results;
}

void describe_in_run(Benchmark& benchmark) {
  model::Run& run = benchmark.run;
  const std::optional<std::string> link = benchmark.settings.paced_link();
  model::JsonWriter json;
  write_results(json.begin_object(), benchmark.results, benchmark.settings);
  json.field("paced", link.has_value()).field("paced_link", link).end_object();
  run.kind = "bench";
  run.attributes[model::attribute::kBench] = json.text();
  if (link) run.attributes[model::attribute::kPacedLink] = *link;
  if (const std::int64_t wrong = total_wrong(benchmark.results); wrong > 0) {
    run.warn("wrong_results", fmt::format("Elements with a wrong value: {}.", wrong));
  }
  if (benchmark.failure) {
    run.warn("bench_failed",
             fmt::format("The benchmark did not finish: {}", benchmark.failure->what()));
  }
}

}  // namespace

Benchmark measure(const Flags& flags) {
  Benchmark benchmark{make_settings(flags)};
  Job job{to_arguments(flags), benchmark.settings.ranks, !benchmark.settings.traced.empty()};
  job.arguments.insert(job.arguments.begin(), "bench");
  JobOutcome outcome = launch(job);
  benchmark.results = results_from_bytes(outcome.output);
  benchmark.failure = outcome.failure;
  benchmark.run = std::move(outcome.run);
  benchmark.run.name = flags.op;
  describe_in_run(benchmark);
  return benchmark;
}

Benchmark measure_and_save(const Flags& flags, const std::string& name,
                           const std::filesystem::path& store) {
  source::check_can_save(store, name);
  Benchmark benchmark = measure(flags);
  if (!name.empty()) benchmark.run.name = name;
  if (!benchmark.results.empty() || benchmark.run.event_count() > 0) {
    benchmark.run_id = source::save(benchmark.run, store);
  }
  return benchmark;
}

bool serve_benchmark(const Flags& flags, const std::filesystem::path& folder,
                     const model::Progress& progress) {
  const Settings settings = make_settings(flags);
  const Options options{.backend = settings.backend,
                        .paced_link_bytes_per_s = settings.link_bytes_per_s};
  set_annotations_enabled(false);  // Joining is no part of the trace.
  return serve_as_rank(folder, options, [&](Communicator& comm, std::ostream& output) {
    const auto write = [&](const Result& result) {
      output.write(reinterpret_cast<const char*>(&result), sizeof(result)).flush();
    };
    run_passes(comm, settings, write, comm.rank() == 0 ? progress : model::Progress());
  });
}

}  // namespace weft::bench
