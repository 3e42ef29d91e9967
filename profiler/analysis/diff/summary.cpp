#include "profiler/analysis/diff/summary.h"

#include <simdjson.h>

#include <algorithm>

#include "profiler/analysis/collectives/calls.h"
#include "profiler/analysis/figures/breakdown.h"
#include "profiler/analysis/figures/totals.h"

namespace weft::analysis {
namespace {

/// Sums a profile over the ranks.
class ProfileSums {
 public:
  explicit ProfileSums(const model::LabelTable& labels)
      : labels_(&labels), kernels_(labels.size()) {}

  /// Takes one rank's samples, in time order.
  void add_samples(const std::vector<StepBreakdown>& rows) {
    std::map<std::int64_t, int> repeats;  // They tell apart steps that have one number.
    std::map<SampleKey, double> times_ns;
    double mean_ns = 0;
    for (const StepBreakdown& row : rows) {
      const SampleKey key{row.number, repeats[row.number]++};
      add_parts(samples_[key], row.time);
      times_ns[key] = static_cast<double>(row.time.span_ns());
      mean_ns += times_ns[key] / static_cast<double>(rows.size());
    }
    if (mean_ns <= slowest_mean_ns_) return;
    slowest_mean_ns_ = mean_ns;
    slowest_times_ns_ = std::move(times_ns);
  }

  void add_ranges(const RankView& view, const RankSteps& steps, const IntervalSet& periods) {
    add_host_ranges(view, steps, periods, ranges_);
  }

  void add_kernel(model::LabelId label, std::int64_t ns) {
    kernels_[label].add({1, static_cast<double>(ns), 0});
  }

  void add_call(const Call& call, const Usage& usage) {
    collectives_[{call.op, call.bytes}].add(usage);
  }

  Profile means() const {
    Profile profile;
    double count = 0;
    for (const auto& [key, tally] : samples_) {
      const Sample& sum = tally.sum;
      count += tally.ranks;
      const auto time = slowest_times_ns_.find(key);
      if (time == slowest_times_ns_.end()) continue;
      profile.samples.push_back({key.first, time->second, sum.compute_ns / tally.ranks,
                                 sum.comm_ns / tally.ranks, sum.exposed_comm_ns / tally.ranks});
    }
    if (count == 0) return profile;
    for (model::LabelId label = 0; label < kernels_.size(); ++label) {
      if (kernels_[label].calls == 0) continue;
      profile.kernels[(*labels_)[label].name].add(kernels_[label], 1 / count);
    }
    for (const auto& [key, usage] : collectives_) profile.collectives[key].add(usage, 1 / count);
    for (const RangeTotal& range : ranges_) {
      if (range.calls == 0) continue;
      profile.host_ranges[(*labels_)[range.label].name].add(
          {static_cast<double>(range.calls), static_cast<double>(range.total_ns), 0}, 1 / count);
    }
    return profile;
  }

 private:
  struct Tally {
    Sample sum;
    double ranks = 0;
  };

  using SampleKey = std::pair<std::int64_t, int>;

  static void add_parts(Tally& tally, const Breakdown& parts) {
    tally.sum.compute_ns += static_cast<double>(parts.compute_ns());
    tally.sum.comm_ns += static_cast<double>(parts.comm_ns());
    tally.sum.exposed_comm_ns += static_cast<double>(parts.exposed_comm_ns);
    ++tally.ranks;
  }

  const model::LabelTable* labels_;
  std::map<SampleKey, Tally> samples_;
  std::map<SampleKey, double> slowest_times_ns_;
  double slowest_mean_ns_ = -1;
  std::vector<RangeTotal> ranges_;
  std::vector<Usage> kernels_;
  std::map<OpAndBytes, Usage> collectives_;
};

bool is_local_work(Work work) { return work != Work::kNone && work != Work::kCommunication; }

// A step that the capture's end or the window cuts would look fast.
std::vector<bool> find_whole_steps(const std::vector<Step>& steps, Interval window) {
  std::vector<bool> whole;
  whole.reserve(steps.size());
  for (const Step& step : steps) {
    whole.push_back(step.is_whole && step.time.clipped_to(window) == step.time);
  }
  return whole;
}

template <typename Counts>
void add_calls(const RankView& view, const std::vector<Call>& calls, Interval window,
               const Counts& counts, ProfileSums& sums) {
  std::vector<Usage> usage(calls.size(), {.calls = 1});
  for (const CallPart& part : divide_busy_time(view.events, calls)) {
    const Interval time = part.time.clipped_to(window);
    usage[part.call].exposed_ns += static_cast<double>(view.activity().exposed.covered_ns(time));
  }
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (!counts(calls[i])) continue;
    usage[i].total_ns = static_cast<double>(busy_time(view.events, calls[i]).covered_ns(window));
    sums.add_call(calls[i], usage[i]);
  }
}

void add_rank_steps(const RankView& view, const RankSteps& found, const RankCalls& calls,
                    const std::vector<bool>& whole, ProfileSums& sums) {
  const auto counts = [&](StepIndex step) { return step != kNoStep && whole[step]; };
  const std::vector<StepBreakdown> all = break_down(view, found).steps;
  std::vector<StepBreakdown> rows;
  std::vector<Interval> periods;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!whole[i]) continue;
    rows.push_back(all[i]);
    periods.push_back({all[i].host.start_ns, found.steps[i].owns_until_ns});
  }
  if (rows.empty()) return;
  sums.add_samples(rows);
  sums.add_ranges(view, found, IntervalSet(std::move(periods)));
  for (EventId event = 0; event < view.work.size(); ++event) {
    if (!is_local_work(view.work[event]) || !counts(found.owners[event])) continue;
    sums.add_kernel(view.events.label[event], view.events.duration_ns[event]);
  }
  const auto in_whole_step = [&](const Call& call) { return counts(call.step); };
  add_calls(view, calls.calls, kAllTime, in_whole_step, sums);
}

void add_rank_whole(const RankView& view, const RankSteps& steps, const RankCalls& calls,
                    Interval window, ProfileSums& sums) {
  const Breakdown time = break_down(view, {}, window).time;
  if (time.span_ns() == 0) return;
  sums.add_samples({{.time = time}});
  sums.add_ranges(view, steps, IntervalSet({window}));
  for (EventId event = 0; event < view.work.size(); ++event) {
    const Interval own = view.time_of(event);
    if (!is_local_work(view.work[event]) || !own.touches(window)) continue;
    sums.add_kernel(view.events.label[event], own.clipped_to(window).length_ns());
  }
  const auto in_window = [&](const Call& call) { return call.time.touches(window); };
  add_calls(view, calls.calls, window, in_window, sums);
}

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
  simdjson::dom::parser parser;
  for (const model::Rank& rank : run.ranks) {
    const auto text = rank.attributes.find("device_properties");
    simdjson::dom::array devices;
    if (text == rank.attributes.end() ||
        parser.parse(text->second).get(devices) != simdjson::SUCCESS) {
      continue;
    }
    for (const simdjson::dom::element device : devices) {
      std::string_view name;
      if (device["name"].get(name) == simdjson::SUCCESS && !name.empty()) models.emplace(name);
    }
  }
  if (!sweep.empty() && !sweep.front().gpu.empty()) models.insert(sweep.front().gpu);
  return models;
}

}  // namespace

RunSummary summarise_run(const Analysis& analysis, Interval window) {
  const model::Run& run = analysis.run();
  const RankViews& views = analysis.ranks();
  RunSummary summary{.name = run.name,
                     .attributes = run.attributes,
                     .warnings = run.warnings,
                     .ranks = std::ranges::count_if(views, &RankView::is_shown),
                     .sweep = read_sweep(run)};
  summary.devices = device_models(run, summary.sweep);
  const Collectives& collectives = *analysis.collectives();
  const std::vector<RankSteps>& steps = analysis.steps().ranks;
  ProfileSums by_step(run.labels);
  std::vector<std::vector<bool>> whole_steps(views.size());
  ProfileSums whole(run.labels);
  for (const RankView& view : views) {
    summary.empty_ranks += view.is_shown && view.is_empty ? 1 : 0;
    if (!view.counts()) continue;
    const std::size_t i = view.index;
    const Interval own_window = analysis.on_own_clock(i, window);
    whole_steps[i] = find_whole_steps(steps[i].steps, own_window);
    add_rank_steps(view, steps[i], collectives.ranks[i], whole_steps[i], by_step);
    note_coverage(whole_steps[i], collectives.ranks[i], summary);
    add_rank_whole(view, steps[i], collectives.ranks[i], own_window, whole);
    summary.has_device_work |= view.on_device();
    const std::string_view size = model::rank_attribute(view.rank, model::attribute::kWorldSize);
    if (!size.empty()) summary.world_size = size;
  }
  summary.steps = by_step.means();
  summary.warm_up_steps = count_warm_up_steps(summary.steps.samples);
  summary.has_forward_passes = analysis.steps().are_forward_passes;
  ProfileSums by_later_step(run.labels);
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (whole_steps[i].empty()) continue;
    auto first = whole_steps[i].begin();
    for (std::size_t n = 0; n < std::max<std::size_t>(summary.warm_up_steps, 1); ++n) {
      first = std::find(first, whole_steps[i].end(), true);
      if (first != whole_steps[i].end()) *first = false;
    }
    add_rank_steps(views[i], steps[i], collectives.ranks[i], whole_steps[i], by_later_step);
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
