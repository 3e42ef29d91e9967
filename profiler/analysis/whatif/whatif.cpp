#include "profiler/analysis/whatif/whatif.h"

#include <algorithm>
#include <array>

#include "profiler/analysis/whatif/bounds.h"
#include "profiler/analysis/whatif/coalescing.h"
#include "profiler/analysis/whatif/pairs.h"
#include "profiler/analysis/whatif/savings.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace whatif {
namespace {

// These follow the PairKinds.
enum Change : std::uint8_t { kCoalesce = kPairKinds, kNoStraggler, kPerfectOverlap, kChanges };

struct ChangeText {
  const char* kind;
  const char* what;
  const char* unit;  // What is counted. Null for a bound.
  const char* advice;
  const char* caveat;
};

constexpr const char* kFusionCaveat =
    "Assumes that the two share a matrix, and that the link stays as fast.";

constexpr std::array<ChangeText, kChanges> kChangeTexts = {{
    {"fuse_all_gather_matmul", "Fuse all_gather with the GEMM after it", "pair",
     "Use all_gather_matmul, or PyTorch's async tensor parallel.", kFusionCaveat},
    {"fuse_matmul_reduce_scatter", "Fuse reduce_scatter with the GEMM before it", "pair",
     "Use matmul_reduce_scatter, or PyTorch's async tensor parallel.", kFusionCaveat},
    {"fuse_matmul_all_reduce", "Fuse all_reduce with the GEMM before it", "pair",
     "Use matmul_reduce_scatter, and then all_gather.", kFusionCaveat},
    {kCoalescing, "Coalesce small all_reduces", "call",
     "Use all_reduce_coalesced, or one flat buffer.",
     "Assumes that no call needs the result of an earlier one."},
    {"no_straggler", "No rank is late", nullptr, "Speed up the late rank, or even out the work.",
     "A bound: every rank is as quick as the quickest."},
    {"perfect_overlap", "Overlap is perfect", nullptr,
     "Start collectives earlier, on a stream of their own.",
     "A bound: it ignores what depends on what."},
}};

/// A rank's periods within the window, by StepIndex. Without steps there is just one.
using Periods = std::vector<std::optional<Period>>;

std::optional<Period> period_within(std::int64_t number, std::optional<Interval> span,
                                    Interval window) {
  if (!span || span->clipped_to(window).length_ns() == 0) return std::nullopt;
  return Period{number, span->clipped_to(window)};
}

bool any_step_has_work(const std::vector<RankSteps>& steps) {
  return std::any_of(steps.begin(), steps.end(), [](const RankSteps& rank) {
    return std::any_of(rank.steps.begin(), rank.steps.end(),
                       [](const Step& step) { return step.device.has_value(); });
  });
}

class Forecast {
 public:
  /// `steps` is null to take the trace as a whole.
  void add_rank(const RankTrace& rank, const RankSteps* steps, Interval window) {
    has_steps_ = steps != nullptr;
    is_gpu_ |= rank.view.on_device();
    Periods periods;
    if (has_steps_) {
      const bool any_whole = std::ranges::any_of(steps->steps, &Step::is_whole);
      for (const Step& step : steps->steps) {
        const bool counts = step.device && (step.is_whole || !any_whole);
        periods.push_back(counts ? period_within(step.number, step.time, window) : std::nullopt);
      }
    } else {
      periods.push_back(period_within(0, rank.view.work_span(), window));
    }
    add_bounds(rank, periods);
    const auto pairs = find_pairs(rank);
    for (std::size_t kind = 0; kind < pairs.size(); ++kind) {
      add_sites(rank, periods, pairs.at(kind), savings_.at(kind));
    }
    add_sites(rank, periods, find_small_runs(rank), savings_[kCoalesce]);
  }

  std::vector<Prediction> finish() const {
    std::vector<Prediction> predictions;
    for (std::size_t change = 0; change < kChanges; ++change) {
      if (savings_.at(change).empty()) continue;
      Prediction prediction = describe(change);
      if (prediction.is_bound && prediction.total_saving_ns <= 0) continue;
      predictions.push_back(std::move(prediction));
    }
    std::stable_sort(
        predictions.begin(), predictions.end(), [](const Prediction& a, const Prediction& b) {
          return a.is_bound != b.is_bound ? b.is_bound : a.total_saving_ns > b.total_saving_ns;
        });
    return predictions;
  }

 private:
  void add_bounds(const RankTrace& rank, const Periods& periods) {
    const Bounds bounds(rank);
    for (const std::optional<Period>& period : periods) {
      if (!period) continue;
      StepSpans& step = spans_[period->number];
      step.total_ns +=
          static_cast<double>(period->span.length_ns() -
                              (has_steps_ ? 0 : rank.view.unprofiled.covered_ns(period->span)));
      ++step.ranks;
      if (const Site site = bounds.without_waiting(period->span); site.saving.ns > 0) {
        savings_[kNoStraggler].add(rank, *period, site);
      }
      if (const Site site = bounds.with_perfect_overlap(period->span); site.saving.ns > 0) {
        savings_[kPerfectOverlap].add(rank, *period, site);
      }
    }
  }

  void add_sites(const RankTrace& rank, const Periods& periods, const std::vector<Site>& sites,
                 Savings& savings) const {
    for (const Site& site : sites) {
      const std::size_t index = has_steps_ ? site.step : 0;
      if (index >= periods.size()) continue;
      const std::optional<Period>& period = periods[index];
      if (period && site.time.clipped_to(period->span) == site.time)
        savings.add(rank, *period, site);
    }
  }

  Prediction describe(std::size_t change) const {
    const ChangeText& text = kChangeTexts.at(change);
    Prediction prediction{.kind = text.kind,
                          .what = text.what,
                          .advice = text.advice,
                          .caveat = text.caveat,
                          .is_bound = text.unit == nullptr};
    savings_.at(change).settle(spans_, change == kNoStraggler, prediction);
    if (!has_steps_) prediction.steps = 0;
    if (!prediction.is_bound) {
      prediction.what += " (" + model::format_count(prediction.count) + " " + text.unit +
                         (prediction.count == 1 ? ")" : "s)");
    }
    if (is_gpu_) prediction.caveat += " No GPU run has validated this prediction.";
    return prediction;
  }

  std::array<Savings, kChanges> savings_;
  std::map<std::int64_t, StepSpans> spans_;
  bool has_steps_ = false;
  bool is_gpu_ = false;
};

}  // namespace
}  // namespace whatif

std::vector<Prediction> predict(const Analysis& analysis, const Collectives& collectives,
                                Interval window) {
  const std::vector<RankSteps>& steps = analysis.steps().ranks;
  const bool has_steps = whatif::any_step_has_work(steps);
  whatif::Forecast forecast;
  for (const RankView& view : analysis.ranks()) {
    if (collectives.ranks[view.index].calls.empty() || !view.is_shown) continue;
    forecast.add_rank({view, collectives}, has_steps ? &steps[view.index] : nullptr,
                      analysis.on_own_clock(view.index, window));
  }
  return forecast.finish();
}

}  // namespace weft::analysis
