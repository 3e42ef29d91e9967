#include "profiler/analysis/findings/overlap_cost.h"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "profiler/analysis/findings/arg_text.h"

namespace weft::analysis {
namespace {

// Shapes are in the args, which are dear to read, so a large run is sampled.
constexpr std::size_t kRanksExamined = 4;
constexpr std::size_t kKernelsExamined = 12'000;  // Of each rank, in a row.

constexpr std::size_t kFewestTwins = 2;
constexpr std::int64_t kFewestCompared = 10;
constexpr double kLeastCoveragePct = 10;
constexpr double kLeastPlausibleSlowdown = 0.95;

struct KernelCall {
  model::EventId event = 0;
  std::int64_t duration_ns = 0;
  bool is_overlapped = false;
  model::LabelId label = 0;
  model::EventId shaped_by = kNoEvent;  // The operator that has its input shapes.
  std::size_t shape = 0;                // A hash; 0 if unknown.
};

/// Kernels that ran alone, or for at least half their time beside communication. By start.
std::vector<KernelCall> list_kernel_calls(const RankView& view) {
  const IntervalSet& communication = view.activity.communication;
  if (communication.covered_ns(view.window) == view.activity.exposed.covered_ns(view.window)) {
    return {};
  }
  std::vector<model::EventId> events;
  for (model::EventId event = 0; event < view.work.events.size(); ++event) {
    if (view.work.events[event] == Work::kCompute) events.push_back(event);
  }
  sort_outermost_first(view.rank.events, events);
  std::vector<std::int64_t> busy_until_ns(view.rank.tracks.size(), kAllTime.start_ns);
  std::vector<KernelCall> calls;
  for (const model::EventId event : events) {
    const Interval time = view.time_of(event);
    std::int64_t& until_ns = busy_until_ns[view.rank.events.track[event]];
    if (time.end_ns <= until_ns) continue;  // A host operator within another.
    until_ns = time.end_ns;
    if (time.length_ns() == 0 || !time.touches(view.window)) continue;
    const std::int64_t beside_ns = communication.covered_ns(time);
    if (beside_ns > 0 && beside_ns < time.length_ns() - beside_ns) continue;
    calls.push_back({event, time.length_ns(), beside_ns > 0, view.rank.events.label[event]});
  }
  return calls;
}

/// Keeps a stretch around the middle overlapped call.
void sample_kernel_calls(std::vector<KernelCall>& calls) {
  if (calls.size() <= kKernelsExamined) return;
  std::vector<std::size_t> overlapped;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (calls[i].is_overlapped) overlapped.push_back(i);
  }
  const std::size_t middle = overlapped.empty() ? 0 : overlapped[overlapped.size() / 2];
  calls.resize(std::clamp(middle + kKernelsExamined / 2, kKernelsExamined, calls.size()));
  calls.erase(calls.begin(), calls.end() - kKernelsExamined);
}

/// Finds the innermost operator around each call's launch.
void find_shaping_operators(const RankView& view, std::vector<KernelCall>& calls) {
  std::vector<model::EventId> launches;
  launches.reserve(calls.size());
  for (const KernelCall& call : calls) launches.push_back(view.launch_of(call.event));
  const Nesting nesting(view.rank, view.labels, std::move(launches));
  for (KernelCall& call : calls) {
    call.shaped_by = nesting.innermost(view.launch_of(call.event), [&](model::EventId event) {
      const std::string_view category = view.label_of(event).category;
      return category == "cpu_op" || category == "Operator";
    });
  }
}

void read_shapes(const RankView& view, std::vector<KernelCall>& calls) {
  if (view.work.basis == Basis::kDevice) {
    find_shaping_operators(view, calls);
  } else {
    for (KernelCall& call : calls) call.shaped_by = call.event;
  }
  const auto mix = [](std::size_t hash, std::string_view text) {
    return hash * 31 + std::hash<std::string_view>()(text);
  };
  model::ArgsReader reader(view.rank.events.args);
  std::sort(calls.begin(), calls.end(),
            [](const KernelCall& a, const KernelCall& b) { return a.shaped_by < b.shaped_by; });
  for (KernelCall& call : calls) {
    if (call.shaped_by == kNoEvent) break;
    std::string_view dims = arg_text(reader.at(call.shaped_by), R"("Input Dims")");
    if (dims.empty()) dims = arg_text(reader.at(call.shaped_by), R"("Input dims")");
    if (!dims.empty()) call.shape = mix(view.rank.events.label[call.shaped_by], dims);
  }
  std::erase_if(calls, [](const KernelCall& call) { return call.shape == 0; });
  std::sort(calls.begin(), calls.end(),
            [](const KernelCall& a, const KernelCall& b) { return a.event < b.event; });
  for (KernelCall& call : calls) {
    const std::string_view args = reader.at(call.event);
    call.shape = mix(mix(call.shape, arg_text(args, R"("grid")")), arg_text(args, R"("block")"));
  }
}

class TwinComparison {
 public:
  void add_rank(std::uint32_t rank, std::vector<KernelCall> calls) {
    std::sort(calls.begin(), calls.end(), [](const KernelCall& a, const KernelCall& b) {
      return std::tie(a.label, a.shape, a.is_overlapped, a.duration_ns) <
             std::tie(b.label, b.shape, b.is_overlapped, b.duration_ns);
    });
    for (auto first = calls.begin(); first != calls.end();) {
      const auto last = std::find_if(first, calls.end(), [&](const KernelCall& call) {
        return call.label != first->label || call.shape != first->shape;
      });
      const auto overlapped =
          std::find_if(first, last, [](const KernelCall& call) { return call.is_overlapped; });
      add_twins(rank, {first, overlapped}, {overlapped, last});
      first = last;
    }
    has_shapes_ = has_shapes_ || !calls.empty();
  }

  void conclude(OverlapCost& cost) {
    std::int64_t solo_ns = 0;
    for (const auto& entry : kernels_) {
      cost.compared_calls += entry.second.overlapped_calls;
      cost.compared_ns += entry.second.overlapped_ns;
      solo_ns += entry.second.solo_ns;
    }
    const double slowdown = static_cast<double>(cost.compared_ns) / static_cast<double>(solo_ns);
    if (!has_shapes_) {
      cost.doubt = "the trace has no input shapes to tell like kernels by";
    } else if (cost.compared_calls < kFewestCompared || cost.coverage_pct() < kLeastCoveragePct) {
      cost.doubt = "too few overlapped kernels also ran alone with the same shapes";
    } else if (slowdown < kLeastPlausibleSlowdown) {
      cost.doubt = "like kernels ran faster beside communication, so something else differs";
    } else {
      const double scale =
          static_cast<double>(cost.overlapped_ns) / static_cast<double>(cost.examined_ns);
      std::sort(ratios_.begin(), ratios_.end());
      cost.estimate = {
          slowdown, quantile(cost.compared_ns / 4), quantile(cost.compared_ns / 4 * 3),
          static_cast<std::int64_t>(scale * static_cast<double>(cost.compared_ns - solo_ns))};
      for (const auto& entry : kernels_) cost.kernels.push_back(entry.second);
      std::stable_sort(cost.kernels.begin(), cost.kernels.end(),
                       [](const KernelSlowdown& a, const KernelSlowdown& b) {
                         return a.overlapped_ns - a.solo_ns > b.overlapped_ns - b.solo_ns;
                       });
    }
  }

 private:
  /// Each list is sorted by duration.
  void add_twins(std::uint32_t rank, const std::vector<KernelCall>& solo,
                 const std::vector<KernelCall>& overlapped) {
    if (solo.size() < kFewestTwins || overlapped.empty()) return;
    const KernelCall& typical = solo[solo.size() / 2];
    KernelSlowdown& kernel = kernels_[typical.label];
    if (std::ssize(overlapped) > kernel.overlapped_calls) {
      kernel.slow = {rank, overlapped[overlapped.size() / 2].event};
      kernel.solo = {rank, typical.event};
    }
    kernel.label = typical.label;
    kernel.solo_calls += std::ssize(solo);
    for (const KernelCall& call : overlapped) {
      ++kernel.overlapped_calls;
      kernel.overlapped_ns += call.duration_ns;
      kernel.solo_ns += typical.duration_ns;
      ratios_.emplace_back(
          static_cast<double>(call.duration_ns) / static_cast<double>(typical.duration_ns),
          call.duration_ns);
    }
  }

  double quantile(std::int64_t below_ns) const {
    for (const auto& entry : ratios_) {
      if ((below_ns -= entry.second) < 0) return entry.first;
    }
    return ratios_.back().first;
  }

  bool has_shapes_ = false;
  std::map<model::LabelId, KernelSlowdown> kernels_;
  std::vector<std::pair<double, std::int64_t>> ratios_;  // Each call's slowdown and duration.
};

/// Sums stop short of overflowing: only a damaged trace gets there.
void add_overlapped_time(const std::vector<KernelCall>& calls, std::int64_t& total_ns) {
  for (const KernelCall& call : calls) {
    if (call.is_overlapped) total_ns += std::min(call.duration_ns, kAllTime.end_ns - total_ns);
  }
}

}  // namespace

double OverlapCost::coverage_pct() const {
  if (examined_ns == 0) return 0;
  return 100 * static_cast<double>(compared_ns) / static_cast<double>(examined_ns);
}

OverlapCost find_overlap_cost(const std::vector<RankView>& ranks) {
  OverlapCost cost;
  TwinComparison comparison;
  std::size_t examined = 0;
  for (std::uint32_t index = 0; index < ranks.size(); ++index) {
    std::vector<KernelCall> calls = list_kernel_calls(ranks[index]);
    const auto overlapped = std::count_if(
        calls.begin(), calls.end(), [](const KernelCall& call) { return call.is_overlapped; });
    cost.overlapped_calls += overlapped;
    add_overlapped_time(calls, cost.overlapped_ns);
    const bool is_due = index * kRanksExamined >= examined * ranks.size();
    if (overlapped == 0 || !is_due || cost.overlapped_ns == kAllTime.end_ns) continue;
    ++examined;
    sample_kernel_calls(calls);
    add_overlapped_time(calls, cost.examined_ns);
    read_shapes(ranks[index], calls);
    comparison.add_rank(index, std::move(calls));
  }
  if (cost.overlapped_calls == 0) {
    cost.doubt = "no kernel ran mostly beside communication";
  } else {
    comparison.conclude(cost);
  }
  return cost;
}

}  // namespace weft::analysis
