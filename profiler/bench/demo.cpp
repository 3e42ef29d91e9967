#include "profiler/bench/demo.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "profiler/analysis/figures/breakdown.h"
#include "profiler/bench/benchmark.h"
#include "profiler/bench/flags.h"
#include "profiler/bench/workloads/workload.h"
#include "profiler/source/source.h"

namespace weft::bench {
namespace {

constexpr const char* kDemoShape = "1024,1024,1024";
constexpr int kUnpacedRounds = 7;  // Few, since they mainly serve to choose the link.

Benchmark measure_traced_as(job::Flags flags, const char* form) {
  flags.set("--trace", form);
  Benchmark benchmark = measure(flags, std::nullopt, [] {}, {}).value();
  if (benchmark.failure) throw Error(*benchmark.failure);
  benchmark.run.name = fmt::format("demo-{}-{}", flags.operand, form);
  return benchmark;
}

DemoTrace summarise_trace(model::Run run) {
  if (run.event_count() == 0) return {std::move(run)};
  std::int64_t exposed_ns = 0;
  for (const analysis::RankFigures& rank : analysis::measure(run)) {
    exposed_ns += rank.exposed_comm_ns();
  }
  exposed_ns /= kTracedCalls * std::ssize(run.ranks);
  return {std::move(run), exposed_ns};
}

// One launch times all forms and traces one. A second traces the other, and its times are unused.
Comparison compare_forms(job::Flags flags, int rounds) {
  flags.set("-n", std::to_string(rounds));
  flags.set("-w", "0");  // The checked and traced calls come first.
  Benchmark timed = measure_traced_as(flags, "fused");
  flags.set("-n", "1");
  Benchmark other = measure_traced_as(flags, "unfused");
  other.run.attributes[model::attribute::kBench] = timed.run.attributes[model::attribute::kBench];
  Result result = timed.results.front();
  result.of(Form::kUnfused).wrong += other.results.front().wrong();
  return {timed.settings, timed.backend, result, summarise_trace(std::move(other.run)),
          summarise_trace(std::move(timed.run))};
}

// To two digits.
std::string link_for_half_the_gemm(const Comparison& unpaced) {
  const double sent_bytes = static_cast<double>(unpaced.result.point.bytes) *
                            job::bus_factor(unpaced.settings.op->flow, unpaced.settings.ranks);
  const double rate = sent_bytes / (unpaced.result.of(Form::kGemmAlone).time_us / 2e6);
  const double step = std::pow(10, std::floor(std::log10(rate)) - 1);
  return job::format_rate(std::round(rate / step) * step);
}

// A slow machine gets fewer, so that the demo stays short. A round lasts about five GEMMs.
int paced_rounds(const Comparison& unpaced) {
  constexpr double kBudgetUs = 1.5e6;
  constexpr double kLeastRounds = 3;  // For a median to drop an outlier.
  constexpr double kMostRounds = 21;  // About the default of `weft bench`.
  const double round_us = 5 * unpaced.result.of(Form::kGemmAlone).time_us;
  return static_cast<int>(std::clamp(kBudgetUs / round_us, kLeastRounds, kMostRounds));
}

Demo sum_up(std::vector<Comparison> comparisons) {
  std::int64_t wrong = 0;
  model::Run all;
  for (const Comparison& comparison : comparisons) {
    wrong += comparison.result.wrong();
    for (const model::Run* run : {&comparison.unfused.run, &comparison.fused.run}) {
      for (const model::Warning& one : run->warnings) all.warn(one);
    }
  }
  return {std::move(comparisons), wrong, std::move(all.warnings)};
}

}  // namespace

Demo run_demo(const std::filesystem::path& store,
              const std::function<void(const std::string&)>& announce) {
  std::vector<Comparison> paced;
  std::vector<Comparison> unpaced;
  for (const Op& op : fused_ops()) {
    job::Flags flags = make_flags(op.name);
    flags.set("--shape", kDemoShape);
    announce(fmt::format("{} over shared memory", op.name));
    unpaced.push_back(compare_forms(flags, kUnpacedRounds));
    flags.set("--link", link_for_half_the_gemm(unpaced.back()));
    announce(fmt::format("{} over a link paced to {}", op.name, flags.text("--link")));
    paced.push_back(compare_forms(flags, paced_rounds(unpaced.back())));
  }
  for (Comparison& comparison : paced) {
    source::save(comparison.unfused.run, store);
    source::save(comparison.fused.run, store);
  }
  std::move(unpaced.begin(), unpaced.end(), std::back_inserter(paced));
  return sum_up(std::move(paced));
}

}  // namespace weft::bench
