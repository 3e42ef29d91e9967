// A kernel that ran beside communication is compared with the median of like kernels that ran
// alone: those of the same rank, name, grid, block, operator and input shapes. The slowdown is the
// ratio of the summed times, and its spread is the quartiles of the single ratios, weighted by
// time.

#include "profiler/analysis/figures/overlap_cost.h"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "profiler/analysis/args.h"
#include "profiler/analysis/ranks/launches.h"

namespace weft::analysis {
namespace {

// Shapes are in the args, which are slow to read, so a large run is sampled.
constexpr std::size_t kRanksExamined = 4;
constexpr std::size_t kKernelsExamined = 12'000;  // Of each rank, in a row.

/// One run alone may be the kernel's first, which is slower.
constexpr std::size_t kFewestAlone = 2;
// With fewer calls than this, or less of the overlapped time, a few kernels would speak for all.
constexpr std::int64_t kFewestCompared = 10;
constexpr double kLeastCoveragePct = 10;
/// Communication cannot make a kernel faster by more than timing noise.
constexpr double kLeastPlausibleSlowdown = 0.95;

struct KernelCall {
  EventId event = 0;
  std::int64_t duration_ns = 0;
  bool is_overlapped = false;
  model::LabelId label = 0;
  EventId shaped_by = kNoEvent;  // The operator that has its input shapes.
  std::size_t shape = 0;         // A hash; 0 if unknown.
};

/// Kernels that ran alone, or for at least half their time beside communication. By start.
std::vector<KernelCall> list_kernel_calls(const RankView& view, Interval window) {
  const IntervalSet& communication = view.activity().communication;
  if (communication.covered_ns(window) == view.activity().exposed.covered_ns(window)) {
    return {};
  }
  std::vector<EventId> events = view.events_of(Work::kCompute);
  sort_outermost_first(view.events, events);
  std::vector<std::int64_t> busy_until_ns(view.rank.tracks.size(), kAllTime.start_ns);
  std::vector<KernelCall> calls;
  for (const EventId event : events) {
    const Interval time = view.time_of(event);
    std::int64_t& until_ns = busy_until_ns[view.events.track[event]];
    if (time.end_ns <= until_ns) continue;  // A host operator within another.
    until_ns = time.end_ns;
    if (time.length_ns() == 0 || !time.touches(window)) continue;
    const std::int64_t beside_ns = communication.covered_ns(time);
    if (beside_ns > 0 && beside_ns < time.length_ns() - beside_ns) continue;
    calls.push_back({event, time.length_ns(), beside_ns > 0, view.events.label[event]});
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

/// From the innermost operator around each call's launch.
void read_shapes(const RankView& view, std::vector<KernelCall>& calls) {
  std::vector<EventId> operators(calls.size());
  std::ranges::transform(calls, operators.begin(), &KernelCall::event);
  if (view.on_device()) {
    operators = find_launching_ranges(
        view, operators, [](const Role& role) { return role.category == Category::kOperator; });
  }
  for (std::size_t i = 0; i < calls.size(); ++i) calls[i].shaped_by = operators[i];
  const auto mix = [](std::size_t hash, std::string_view text) {
    return hash * 31 + std::hash<std::string_view>()(text);
  };
  model::ArgsReader reader(view.events.args);
  std::sort(calls.begin(), calls.end(),
            [](const KernelCall& a, const KernelCall& b) { return a.shaped_by < b.shaped_by; });
  for (KernelCall& call : calls) {
    if (call.shaped_by == kNoEvent) break;
    std::string_view dims = arg_text(reader.at(call.shaped_by), R"("Input Dims")");
    if (dims.empty()) dims = arg_text(reader.at(call.shaped_by), R"("Input dims")");
    if (!dims.empty()) call.shape = mix(view.events.label[call.shaped_by], dims);
  }
  std::erase_if(calls, [](const KernelCall& call) { return call.shape == 0; });
  std::sort(calls.begin(), calls.end(),
            [](const KernelCall& a, const KernelCall& b) { return a.event < b.event; });
  for (KernelCall& call : calls) {
    const std::string_view args = reader.at(call.event);
    call.shape = mix(mix(call.shape, arg_text(args, R"("grid")")), arg_text(args, R"("block")"));
  }
}

class KernelComparison {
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
      add_like_calls(rank, {first, overlapped}, {overlapped, last});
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
  void add_like_calls(std::uint32_t rank, const std::vector<KernelCall>& solo,
                      const std::vector<KernelCall>& overlapped) {
    if (solo.size() < kFewestAlone || overlapped.empty()) return;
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

OverlappedWork find_overlapped_work(const RankView& view, Interval window) {
  const std::vector<KernelCall> calls = list_kernel_calls(view, window);
  OverlappedWork work{std::ranges::count_if(calls, &KernelCall::is_overlapped)};
  add_overlapped_time(calls, work.time_ns);
  return work;
}

OverlapCost find_overlap_cost(const Analysis& analysis, const std::vector<OverlappedWork>& ranks,
                              Interval window) {
  OverlapCost cost;
  KernelComparison comparison;
  std::size_t examined = 0;
  for (std::uint32_t index = 0; index < ranks.size(); ++index) {
    cost.overlapped_calls += ranks[index].calls;
    cost.overlapped_ns += std::min(ranks[index].time_ns, kAllTime.end_ns - cost.overlapped_ns);
    const bool is_due = index * kRanksExamined >= examined * ranks.size();
    if (ranks[index].calls == 0 || !is_due || cost.overlapped_ns == kAllTime.end_ns) continue;
    ++examined;
    const auto view = analysis.ranks().load(index);
    std::vector<KernelCall> calls = list_kernel_calls(*view, analysis.on_own_clock(index, window));
    sample_kernel_calls(calls);
    add_overlapped_time(calls, cost.examined_ns);
    read_shapes(*view, calls);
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
