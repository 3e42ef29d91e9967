#include "profiler/bench/benchmark.h"

#include <fmt/format.h>

#include "profiler/bench/runner.h"

namespace weft::bench {
namespace {

void describe_in_run(Benchmark& benchmark) {
  model::Run& run = benchmark.run;
  const std::optional<std::string> link = job::paced_link(benchmark.settings.communicator);
  model::JsonWriter json;
  write_results(json.begin_object(), benchmark.results, benchmark.settings, benchmark.backend);
  json.field("paced", link.has_value()).field("paced_link", link).end_object();
  run.attributes[model::attribute::kBench] = json.text();
  if (const std::int64_t wrong = total_wrong(benchmark.results); wrong > 0) {
    run.warn("wrong_results", fmt::format("Elements with a wrong value: {}.", wrong));
  }
  if (benchmark.failure) {
    run.warn("bench_failed",
             fmt::format("The benchmark did not finish: {}", benchmark.failure->what()));
  }
}

}  // namespace

std::optional<Benchmark> measure(const job::Flags& flags, const std::optional<Membership>& member,
                                 const std::function<void()>& precondition,
                                 const model::Progress& progress) {
  const Settings settings =
      make_settings(flags, member ? std::optional(member->ranks) : std::nullopt);
  const auto prepare = [&] {
    precondition();
    return settings.ranks;
  };
  auto outcome = job::run({.flags = flags,
                           .member = member,
                           .options = settings.communicator,
                           .capture = !settings.traced.empty(),
                           .prepare = prepare,
                           .work = [&](job::Rank& rank) { run_passes(rank, settings); },
                           .progress = progress});
  if (!outcome) return std::nullopt;
  Benchmark benchmark{std::move(*outcome), settings};
  for (const std::string& report : benchmark.reports)
    benchmark.results.push_back(unpack_result(report));
  benchmark.run.name = flags.operand;
  describe_in_run(benchmark);
  return benchmark;
}

}  // namespace weft::bench
