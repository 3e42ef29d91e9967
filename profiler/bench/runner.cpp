#include "profiler/bench/runner.h"

#include <algorithm>
#include <chrono>

#include "profiler/bench/workload.h"
#include "weft/annotations.h"
#include "weft/collectives.h"

namespace weft::bench {
namespace {

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

class Passes {
 public:
  Passes(Communicator& comm, const Settings& settings, const model::Progress& progress)
      : comm_(comm),
        settings_(settings),
        progress_(progress),
        workload_(settings.op->make(comm, settings)) {}

  Result check(const Point& point) {
    Result result{.point = point};
    for (const Form form : settings_.op->forms) {
      if (form == Form::kGemmAlone) continue;
      // With new inputs each time, what an earlier call left in the library's buffers is wrong.
      workload_->select(point, form);
      workload_->fill(++seed_);
      workload_->run();
      std::array wrong = {workload_->count_wrong(seed_)};
      all_reduce(comm_, wrong, wrong);
      result.of(form).wrong = wrong[0];
      if (form == Form::kOutOfPlace) note_choice(result);
    }
    return result;
  }

  void trace(const Point& point) {
    for (const Form form : settings_.traced) {
      workload_->select(point, form);
      barrier(comm_);
      set_annotations_enabled(true);
      {
        // Two forms in one timeline need telling apart.
        std::optional<Annotation> label;
        if (settings_.traced.size() > 1) label.emplace(form == Form::kFused ? "fused" : "unfused");
        for (int call = 0; call < kTracedCalls; ++call) workload_->run();
      }
      set_annotations_enabled(false);
    }
  }

  // As nccl-tests: the mean over calls made back to back, and over the ranks.
  void time_back_to_back(Result& result) {
    for (const Form form : settings_.op->forms) {
      workload_->select(result.point, form);
      mean_call_us(settings_.warmups);
      std::array time_us = {mean_call_us(settings_.iterations)};
      all_reduce(comm_, time_us, time_us, {.op = ReduceOp::kAvg});
      result.of(form).time_us = time_us[0];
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
      show("Timing", static_cast<double>(round) / static_cast<double>(rounds));
      for (std::size_t turn = 0; turn < forms.size(); ++turn) {
        const std::size_t form = (round + turn) % forms.size();
        workload_->select(result.point, forms[form]);
        const double time_us = mean_call_us(1);
        if (round >= settings_.warmups) times_us[form].push_back(time_us);
      }
    }
    for (std::size_t form = 0; form < forms.size(); ++form) {
      all_reduce(comm_, times_us[form], times_us[form], {.op = ReduceOp::kMax});
      result.of(forms[form]).time_us = median_of(times_us[form]);
    }
  }

  void show(const char* activity, double fraction) const {
    if (progress_) progress_(activity, fraction);
  }

 private:
  void note_choice(Result& result) const {
    const FusedReport choice = workload_->choice();
    result.path = choice.path;
    result.chunks = choice.chunks;
    choice.reason.copy(result.reason.data(), result.reason.size() - 1);
  }

  double mean_call_us(std::int64_t calls) {
    if (calls == 0) return 0;
    barrier(comm_);
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t call = 0; call < calls; ++call) workload_->run();
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    return took.count() / static_cast<double>(calls);
  }

  Communicator& comm_;
  const Settings& settings_;
  const model::Progress& progress_;
  std::unique_ptr<Workload> workload_;
  std::uint64_t seed_ = 0;
};

}  // namespace

void run_passes(Communicator& comm, const Settings& settings,
                const std::function<void(const Result&)>& on_result,
                const model::Progress& progress) {
  set_annotations_enabled(false);
  Passes passes(comm, settings, progress);
  const auto share = [&](std::size_t points) {
    return static_cast<double>(points) / static_cast<double>(settings.points.size());
  };
  std::vector<Result> results;
  for (const Point& point : settings.points) {
    passes.show("Checking", share(results.size()));
    results.push_back(passes.check(point));
  }
  for (const Point& point : settings.points) passes.trace(point);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (settings.op->fused) {
      passes.time_in_rounds(results[i]);
    } else {
      passes.show("Timing", share(i));
      passes.time_back_to_back(results[i]);
    }
    on_result(results[i]);
  }
}

}  // namespace weft::bench
