#include "profiler/analysis/diff/summary.h"

#include <algorithm>

#include "profiler/analysis/args.h"
#include "profiler/analysis/collectives/calls.h"
#include "profiler/analysis/figures/breakdown.h"
#include "profiler/analysis/figures/totals.h"

namespace weft::analysis {
namespace {

// A step that the capture's end or the window cuts would look fast.
std::vector<bool> find_whole_steps(const std::vector<Step>& steps, Interval window) {
  std::vector<bool> whole;
  whole.reserve(steps.size());
  for (const Step& step : steps) {
    whole.push_back(step.is_whole && step.time.clipped_to(window) == step.time);
  }
  return whole;
}

/// Sums a profile over the ranks.
class ProfileSums {
 public:
  explicit ProfileSums(const Analysis& analysis)
      : analysis_(analysis), kernels_(analysis.run().labels.size()) {}

  /// Each chosen step is a sample.
  void add_steps(const RankView& view, const std::vector<bool>& chosen) {
    const RankSteps& found = analysis_.steps().ranks[view.index];
    if (std::ranges::count(chosen, true) == 0) return;
    const std::vector<StepBreakdown> all = break_down(view, found).steps;
    std::vector<StepBreakdown> rows;
    std::vector<Interval> periods;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!chosen[i]) continue;
      rows.push_back(all[i]);
      periods.push_back({all[i].host.start_ns, found.steps[i].owns_until_ns});
    }
    add_samples(rows);
    add_host_ranges(view, found, IntervalSet(std::move(periods)), ranges_);
    const auto is_chosen = [&](StepIndex step) { return step != kNoStep && chosen[step]; };
    StepOwners owners(view, found);
    add_kernels(view, kAllTime, [&](EventId event) { return is_chosen(owners.of(event)); });
    add_calls(view, kAllTime, [&](const Call& call) { return is_chosen(call.step); });
  }

  /// All that lies in the window is one sample.
  void add_whole(const RankView& view, Interval window) {
    const Breakdown time = break_down(view, {}, window).time;
    if (time.span_ns() == 0) return;
    add_samples({{.time = time}});
    add_host_ranges(view, analysis_.steps().ranks[view.index], IntervalSet({window}), ranges_);
    add_kernels(view, window, [&](EventId event) { return view.time_of(event).touches(window); });
    add_calls(view, window, [&](const Call& call) { return call.time.touches(window); });
  }

  Profile means() const {
    const model::LabelTable& labels = analysis_.run().labels;
    Profile profile;
    double count = 0;
    for (const auto& [key, sum] : samples_) {
      count += sum.ranks;
      const auto time = slowest_times_ns_.find(key);
      if (time == slowest_times_ns_.end()) continue;
      profile.samples.push_back({key.first, time->second, sum.compute_ns / sum.ranks,
                                 sum.comm_ns / sum.ranks, sum.exposed_comm_ns / sum.ranks});
    }
    if (count == 0) return profile;
    for (model::LabelId label = 0; label < kernels_.size(); ++label) {
      if (kernels_[label].calls > 0)
        profile.kernels[labels[label].name].add(kernels_[label], 1 / count);
    }
    for (const auto& [key, usage] : collectives_) profile.collectives[key].add(usage, 1 / count);
    for (const RangeTotal& range : ranges_) {
      if (range.calls == 0) continue;
      profile.host_ranges[labels[range.label].name].add(
          {static_cast<double>(range.calls), static_cast<double>(range.total_ns), 0}, 1 / count);
    }
    return profile;
  }

 private:
  struct SampleSum : Sample {
    double ranks = 0;
  };

  using SampleKey = std::pair<std::int64_t, int>;

  /// Takes one rank's samples, in time order.
  void add_samples(const std::vector<StepBreakdown>& rows) {
    std::map<std::int64_t, int> repeats;  // They tell apart steps that have one number.
    std::map<SampleKey, double> times_ns;
    double mean_ns = 0;
    for (const StepBreakdown& row : rows) {
      const SampleKey key{row.number, repeats[row.number]++};
      SampleSum& sum = samples_[key];
      sum.compute_ns += static_cast<double>(row.time.compute_ns());
      sum.comm_ns += static_cast<double>(row.time.comm_ns());
      sum.exposed_comm_ns += static_cast<double>(row.time.exposed_comm_ns);
      ++sum.ranks;
      times_ns[key] = static_cast<double>(row.time.span_ns());
      mean_ns += times_ns[key] / static_cast<double>(rows.size());
    }
    if (mean_ns <= slowest_mean_ns_) return;
    slowest_mean_ns_ = mean_ns;
    slowest_times_ns_ = std::move(times_ns);
  }

  template <typename Counts>
  void add_kernels(const RankView& view, Interval window, const Counts& counts) {
    for (EventId event = 0; event < view.work.size(); ++event) {
      const Work work = view.work[event];
      if (work == Work::kNone || work == Work::kCommunication || !counts(event)) continue;
      const std::int64_t ns = view.time_of(event).clipped_to(window).length_ns();
      kernels_[view.events.label[event]].add({1, static_cast<double>(ns), 0});
    }
  }

  template <typename Counts>
  void add_calls(const RankView& view, Interval window, const Counts& counts) {
    const std::vector<Call>& calls = analysis_.collectives()->ranks[view.index].calls;
    std::vector<Usage> usage(calls.size(), {.calls = 1});
    for (const CallPart& part : divide_busy_time(calls)) {
      const Interval time = part.time.clipped_to(window);
      usage[part.call].exposed_ns += static_cast<double>(view.activity().exposed.covered_ns(time));
    }
    for (std::size_t i = 0; i < calls.size(); ++i) {
      if (!counts(calls[i])) continue;
      usage[i].total_ns = static_cast<double>(busy_time(calls[i]).covered_ns(window));
      collectives_[{calls[i].op, calls[i].bytes}].add(usage[i]);
    }
  }

  const Analysis& analysis_;
  std::map<SampleKey, SampleSum> samples_;
  std::map<SampleKey, double> slowest_times_ns_;
  double slowest_mean_ns_ = -1;
  std::vector<RangeTotal> ranges_;
  std::vector<Usage> kernels_;
  std::map<OpAndBytes, Usage> collectives_;
};

void note_coverage(const std::vector<bool>& whole, const RankCalls& calls, RunSummary& summary) {
  const std::int64_t count = std::count(whole.begin(), whole.end(), true);
  summary.fewest_steps = std::min(summary.fewest_steps.value_or(count), count);
  std::set<StepIndex> communicating;
  for (const Call& call : calls.calls) {
    if (call.step != kNoStep && whole[call.step]) communicating.insert(call.step);
  }
  const double share = count == 0
                           ? static_cast<double>(!calls.calls.empty())
                           : static_cast<double>(communicating.size()) / static_cast<double>(count);
  summary.least_comm_share = std::min(summary.least_comm_share, share);
}

std::size_t count_warm_up_steps(const std::vector<Sample>& steps) {
  std::vector<double> longest_from_ns(steps.size() + 1);
  for (std::size_t i = steps.size(); i-- > 0;)
    longest_from_ns[i] = std::max(longest_from_ns[i + 1], steps[i].time_ns);
  std::size_t count = 0;
  double shortest_ns = longest_from_ns[0];
  for (std::size_t i = 0; i < steps.size() / 2; ++i) {
    shortest_ns = std::min(shortest_ns, steps[i].time_ns);
    if (shortest_ns > kOutlierFactor * longest_from_ns[i + 1]) count = i + 1;
  }
  return count;
}

std::set<std::string> device_models(const model::Run& run, const std::vector<SweepPoint>& sweep) {
  std::set<std::string> models;
  for (const model::Rank& rank : run.ranks) {
    const Fields devices(model::rank_attribute(rank, "device_properties"));
    for (std::size_t i = 0; i < devices.size(); ++i)
      models.emplace(Fields(devices.item(i)).text("name"));
  }
  if (!sweep.empty()) models.insert(sweep.front().gpu);
  models.erase("");
  return models;
}

}  // namespace

RunSummary summarise_run(const Analysis& analysis, Interval window) {
  const model::Run& run = analysis.run();
  const Ranks& ranks = analysis.ranks();
  RunSummary summary{.name = run.name,
                     .attributes = run.attributes,
                     .warnings = run.warnings,
                     .ranks = std::ranges::count_if(ranks, &RankFacts::is_shown),
                     .sweep = read_sweep(run)};
  summary.devices = device_models(run, summary.sweep);
  ProfileSums by_step(analysis);
  ProfileSums by_later_step(analysis);
  ProfileSums whole(analysis);
  std::vector<std::vector<bool>> whole_steps(ranks.size());
  for (const RankFacts& rank : ranks) {
    summary.empty_ranks += rank.is_shown && rank.is_empty ? 1 : 0;
    if (!rank.counts()) continue;
    const std::size_t i = rank.index;
    const auto loaded = ranks.load(i);
    const RankView& view = *loaded;
    const Interval own_window = analysis.on_own_clock(i, window);
    whole_steps[i] = find_whole_steps(analysis.steps().ranks[i].steps, own_window);
    by_step.add_steps(view, whole_steps[i]);
    whole.add_whole(view, own_window);
    note_coverage(whole_steps[i], analysis.collectives()->ranks[i], summary);
    summary.has_device_work |= view.on_device();
    const std::string_view size = model::rank_attribute(view.rank, model::attribute::kWorldSize);
    if (!size.empty()) summary.world_size = size;
  }
  summary.steps = by_step.means();
  summary.warm_up_steps = count_warm_up_steps(summary.steps.samples);
  summary.has_forward_passes = analysis.steps().are_forward_passes;
  for (const RankFacts& rank : ranks) {
    std::vector<bool>& later = whole_steps[rank.index];
    for (std::size_t i = 0, left = std::max<std::size_t>(summary.warm_up_steps, 1);
         i < later.size() && left > 0; ++i) {
      left -= later[i] ? 1 : 0;
      later[i] = false;
    }
    by_later_step.add_steps(*ranks.load(rank.index), later);
  }
  summary.later_steps = by_later_step.means();
  summary.whole = whole.means();
  if (summary.whole.samples.empty() && !summary.sweep.empty()) {
    summary.ranks = summary.sweep.front().ranks;
    summary.has_device_work = !summary.sweep.front().gpu.empty();
  }
  return summary;
}

}  // namespace weft::analysis
