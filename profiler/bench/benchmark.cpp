#include "profiler/bench/benchmark.h"

#include <fmt/format.h>

#include <cstring>
#include <ostream>

#include "profiler/bench/backends.h"
#include "profiler/bench/launch.h"
#include "profiler/bench/launched.h"
#include "profiler/bench/runner.h"
#include "profiler/bench/workload.h"
#include "profiler/source/source.h"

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
  if (!benchmark.results.empty()) note_venue(run, benchmark.results.front().venue);
  if (const std::int64_t wrong = total_wrong(benchmark.results); wrong > 0) {
    run.warn("wrong_results", fmt::format("Elements with a wrong value: {}.", wrong));
  }
  if (benchmark.failure) {
    run.warn("bench_failed",
             fmt::format("The benchmark did not finish: {}", benchmark.failure->what()));
  }
}

void record_outcome(Benchmark& benchmark, JobOutcome outcome) {
  benchmark.results = results_from_bytes(outcome.output);
  benchmark.failure = outcome.failure;
  benchmark.run = std::move(outcome.run);
  benchmark.run.name = benchmark.settings.op->name;
  describe_in_run(benchmark);
}

void run_rank_passes(Communicator& comm, const Settings& settings, std::ostream& output,
                     const std::function<void()>& before_timing, const model::Progress& progress) {
  const auto write = [&](const Result& result) {
    output.write(reinterpret_cast<const char*>(&result), sizeof(result)).flush();
  };
  run_passes(comm, settings,
             {write, before_timing, comm.rank() == 0 ? progress : model::Progress()});
}

std::optional<Benchmark> measure_as_rank(const Flags& flags, const Membership& member,
                                         const std::function<void()>& check_store,
                                         const model::Progress& progress) {
  Benchmark benchmark{make_settings(flags, member.ranks)};
  const Settings& settings = benchmark.settings;
  std::optional<JobOutcome> outcome = join_launched_job(
      {.member = member,
       .options = settings.communicator_options(),
       .capture = !settings.traced.empty(),
       .precondition = check_store},
      [&](Communicator& comm, std::ostream& output, const std::function<void()>& checkpoint) {
        run_rank_passes(comm, settings, output, checkpoint, progress);
      });
  if (!outcome) return std::nullopt;
  record_outcome(benchmark, std::move(*outcome));
  return benchmark;
}

}  // namespace

Benchmark measure(const Flags& flags) {
  Benchmark benchmark{make_settings(flags)};
  check_gpu_is_present(benchmark.settings.backend);
  Job job{to_arguments(flags), benchmark.settings.ranks, !benchmark.settings.traced.empty()};
  job.arguments.insert(job.arguments.begin(), "bench");
  record_outcome(benchmark, launch(job));
  return benchmark;
}

std::optional<Benchmark> run(const Flags& flags, const std::string& name,
                             const std::filesystem::path& store, const model::Progress& progress) {
  const auto check_store = [&] { source::check_can_save(store, name); };
  std::optional<Benchmark> benchmark;
  if (const std::optional<Membership> member =
          launcher_to_join(flags.backend, !flags.ranks.empty())) {
    benchmark = measure_as_rank(flags, *member, check_store, progress);
  } else {
    check_store();
    benchmark = measure(flags);
  }
  if (benchmark && !name.empty()) benchmark->run.name = name;
  return benchmark;
}

void save(Benchmark& benchmark, const std::string& table, const std::filesystem::path& store) {
  if (benchmark.results.empty() && benchmark.run.event_count() == 0) return;
  if (!table.empty()) benchmark.run.attributes[kTableAttribute] = table;
  benchmark.run_id = source::save(benchmark.run, store);
}

void note_venue(model::Run& run, const Venue& venue) {
  if (venue.is_simulated) run.attributes[model::attribute::kSimulatedGpu] = venue.gpu.data();
  if (!venue.shares_gpu) return;
  run.warn("shared_gpu",
           "Ranks share a GPU and take turns on it: results are checked, but timings mean nothing. "
           "Give each rank a GPU of its own.");
}

bool serve_benchmark(const Flags& flags, const std::filesystem::path& folder,
                     const model::Progress& progress) {
  const Settings settings = make_settings(flags);
  return serve_as_rank(folder, settings.communicator_options(),
                       [&](Communicator& comm, std::ostream& output) {
                         run_rank_passes(comm, settings, output, {}, progress);
                       });
}

}  // namespace weft::bench
