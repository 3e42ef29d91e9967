#include "profiler/bench/benchmark.h"

#include <fmt/format.h>

#include "profiler/analysis/diff/noise.h"
#include "profiler/bench/workloads/workload.h"
#include "profiler/job/packing.h"
#include "weft/gpu.h"

namespace weft::bench {
namespace {

auto fields_of(Result& result) {
  FusedReport& choice = result.choice;
  return std::tie(result.point, result.forms, choice.path, choice.chunks, choice.reason);
}

class Passes {
 public:
  Passes(job::Rank& rank, const Settings& settings)
      : rank_(rank),
        comm_(rank.comm),
        settings_(settings),
        workload_(settings.op->make(comm_, settings)) {
    if (comm_.gpu() >= 0) stream_.emplace(make_cuda_stream(comm_));
  }

  Result check(const Point& point) {
    Result result{.point = point};
    for (const Form form : settings_.op->forms) {
      if (form == Form::kGemmAlone) continue;
      std::array<std::int64_t, 1> wrong{};
      workload_->select(point, form);
      for (std::int64_t call = 0; call < settings_.checks; ++call) {
        // With new inputs each time, what an earlier call left in the library's buffers is wrong.
        workload_->fill(++seed_);
        run();
        finish();
        wrong[0] += workload_->count_wrong(seed_);
        workload_->rotate();
      }
      all_reduce(comm_, wrong, wrong);
      result.of(form).wrong = wrong[0];
    }
    return result;
  }

  void trace(const Point& point) {
    for (const Form form : settings_.traced) {
      workload_->select(point, form);
      rank_.trace([&] {
        // Two forms in one timeline need telling apart.
        std::optional<Annotation> label;
        if (settings_.traced.size() > 1) label.emplace(form == Form::kFused ? "fused" : "unfused");
        for (int call = 0; call < kTracedCalls; ++call) run();
        finish();
      });
    }
  }

  // As nccl-tests: the mean over calls made back to back.
  void time_back_to_back(Result& result) {
    for (const Form form : settings_.op->forms) {
      workload_->select(result.point, form);
      mean_call_us(settings_.warmups);
      result.of(form).time_us = over_ranks(mean_call_us(settings_.iterations));
    }
  }

  // Overlap efficiency is a ratio of differences, so drift would swamp it. Each round therefore
  // runs every form once, starting with another one. A form's time is the median over the rounds of
  // its slowest rank.
  void time_in_rounds(Result& result) {
    const std::vector<Form>& forms = settings_.op->forms;
    const std::int64_t rounds = settings_.warmups + settings_.iterations;
    std::vector<std::vector<double>> times_us(forms.size());
    for (std::int64_t round = 0; round < rounds; ++round) {
      if (settings_.points.size() == 1) {
        rank_.progress("Timing", static_cast<double>(round) / static_cast<double>(rounds));
      }
      for (std::size_t turn = 0; turn < forms.size(); ++turn) {
        const std::size_t form = (round + turn) % forms.size();
        workload_->select(result.point, forms[form]);
        const double time_us = mean_call_us(1);
        if (round >= settings_.warmups) times_us[form].push_back(time_us);
        if (forms[form] == Form::kOutOfPlace) result.choice = workload_->choice();
      }
    }
    for (std::size_t form = 0; form < forms.size(); ++form) {
      all_reduce(comm_, times_us[form], times_us[form], {.op = ReduceOp::kMax});
      result.of(forms[form]).time_us = analysis::median_of(times_us[form]);
      result.of(forms[form]).noise_us = analysis::noise_of_median(times_us[form]);
    }
  }

 private:
  void run() { workload_->run(stream_ ? &*stream_ : nullptr); }

  void finish() {
    if (stream_) stream_->synchronize();
  }

  double over_ranks(double own_us) {
    constexpr std::array kByAverage = {ReduceOp::kSum, ReduceOp::kAvg, ReduceOp::kMin,
                                       ReduceOp::kMax};
    const bool counts = settings_.average != Average::kRankZero || comm_.rank() == 0;
    std::array time_us = {counts ? own_us : 0};
    all_reduce(comm_, time_us, time_us,
               {.op = kByAverage.at(static_cast<std::size_t>(settings_.average))});
    return time_us[0];
  }

  double mean_call_us(std::int64_t iterations) {
    if (iterations == 0) return 0;
    const double time_us = rank_.time_us([&] {
      for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
        for (std::int64_t call = 0; call < settings_.calls_per_iteration; ++call) {
          run();
          workload_->rotate();
        }
        if (!settings_.barrier_per_iteration) continue;
        finish();
        barrier(comm_);
      }
      finish();
    });
    return time_us / static_cast<double>(iterations * settings_.calls_per_iteration);
  }

  job::Rank& rank_;
  Communicator& comm_;
  const Settings& settings_;
  std::unique_ptr<Workload> workload_;
  std::optional<Stream> stream_;  // After the buffers, so that it drains before they are freed.
  std::uint64_t seed_ = 0;
};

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

void run_passes(job::Rank& rank, const Settings& settings) {
  const auto enter = [&](const char* pass, const char* activity, std::size_t point) {
    rank.stage.emplace(
        fmt::format("{} {} at {} B", pass, settings.op->name, settings.points[point].bytes));
    rank.progress(activity,
                  static_cast<double>(point) / static_cast<double>(settings.points.size()));
  };
  rank.stage.emplace("allocating");
  Passes passes(rank, settings);
  std::vector<Result> results;
  for (const Point& point : settings.points) {
    enter("checking", "Checking", results.size());
    results.push_back(passes.check(point));
  }
  for (const Point& point : settings.points) passes.trace(point);
  rank.checkpoint();
  for (std::size_t i = 0; i < results.size(); ++i) {
    enter("timing", "Timing", i);
    if (settings.op->fused()) {
      passes.time_in_rounds(results[i]);
    } else {
      passes.time_back_to_back(results[i]);
    }
    rank.report(job::pack(fields_of(results[i])));
  }
}

Result unpack_result(std::string_view report) {
  Result result;
  job::unpack(report, fields_of(result));
  return result;
}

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
