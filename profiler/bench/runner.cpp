#include "profiler/bench/runner.h"

#include <fmt/format.h>

#include <chrono>

#include "profiler/analysis/diff/noise.h"
#include "profiler/bench/steps.h"
#include "profiler/bench/workload.h"
#include "weft/annotations.h"
#include "weft/collectives.h"
#include "weft/gpu.h"

namespace weft::bench {
namespace {

class Passes {
 public:
  Passes(Communicator& comm, const Settings& settings, const model::Progress& progress)
      : comm_(comm),
        settings_(settings),
        progress_(progress),
        workload_(settings.op->make(comm, settings)),
        venue_(describe_venue(comm)) {
    if (venue_.on_gpu()) workload_->use_stream(&stream_.emplace(make_cuda_stream(comm)));
  }

  Result check(const Point& point) {
    Result result{.point = point, .venue = venue_};
    for (const Form form : settings_.op->forms) {
      if (form == Form::kGemmAlone) continue;
      std::array<std::int64_t, 1> wrong{};
      workload_->select(point, form);
      for (std::int64_t call = 0; call < settings_.checks; ++call) {
        // With new inputs each time, what an earlier call left in the library's buffers is wrong.
        workload_->fill(++seed_);
        workload_->run();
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
      set_gpu_capture(true);
      barrier(comm_);
      set_annotations_enabled(true);
      {
        // Two forms in one timeline need telling apart.
        std::optional<Annotation> label;
        if (settings_.traced.size() > 1) label.emplace(form == Form::kFused ? "fused" : "unfused");
        for (int call = 0; call < kTracedCalls; ++call) workload_->run();
        finish();
      }
      set_annotations_enabled(false);
      set_gpu_capture(false);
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
        show("Timing", static_cast<double>(round) / static_cast<double>(rounds));
      }
      for (std::size_t turn = 0; turn < forms.size(); ++turn) {
        const std::size_t form = (round + turn) % forms.size();
        workload_->select(result.point, forms[form]);
        const double time_us = mean_call_us(1);
        if (round >= settings_.warmups) times_us[form].push_back(time_us);
        if (forms[form] == Form::kOutOfPlace) note_choice(result);
      }
    }
    for (std::size_t form = 0; form < forms.size(); ++form) {
      all_reduce(comm_, times_us[form], times_us[form], {.op = ReduceOp::kMax});
      result.of(forms[form]).time_us = analysis::median_of(times_us[form]);
      result.of(forms[form]).noise_us = analysis::noise_of_median(times_us[form]);
    }
  }

  void show(const char* activity, double fraction) const {
    if (progress_) progress_(activity, fraction);
  }

 private:
  void finish() {
    if (stream_) stream_->synchronize();
  }

  void note_choice(Result& result) const {
    const FusedReport choice = workload_->choice();
    result.path = choice.path;
    result.chunks = choice.chunks;
    result.reason = {};
    choice.reason.copy(result.reason.data(), result.reason.size() - 1);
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
    barrier(comm_);
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
      for (std::int64_t call = 0; call < settings_.calls_per_iteration; ++call) {
        workload_->run();
        workload_->rotate();
      }
      if (!settings_.barrier_per_iteration) continue;
      finish();
      barrier(comm_);
    }
    finish();
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    return took.count() / static_cast<double>(iterations * settings_.calls_per_iteration);
  }

  Communicator& comm_;
  const Settings& settings_;
  const model::Progress& progress_;
  std::unique_ptr<Workload> workload_;
  Venue venue_;
  std::optional<Stream> stream_;  // After the buffers, so that it drains before they are freed.
  std::uint64_t seed_ = 0;
};

}  // namespace

void run_passes(Communicator& comm, const Settings& settings, const PassEvents& events) {
  std::optional<Step> step(std::in_place, "allocating");
  const auto enter = [&](const char* pass, const Point& point) {
    step.emplace(fmt::format("{} {} at {} B", pass, settings.op->name, point.bytes));
  };
  const auto share = [&](std::size_t points) {
    return static_cast<double>(points) / static_cast<double>(settings.points.size());
  };
  Passes passes(comm, settings, events.progress);
  std::vector<Result> results;
  for (const Point& point : settings.points) {
    enter("checking", point);
    passes.show("Checking", share(results.size()));
    results.push_back(passes.check(point));
  }
  step.reset();
  for (const Point& point : settings.points) passes.trace(point);
  if (events.before_timing) events.before_timing();
  for (std::size_t i = 0; i < results.size(); ++i) {
    enter("timing", results[i].point);
    passes.show("Timing", share(i));
    if (settings.op->fused()) {
      passes.time_in_rounds(results[i]);
    } else {
      passes.time_back_to_back(results[i]);
    }
    events.on_result(results[i]);
  }
}

}  // namespace weft::bench
