// Compute that behaves like a collective: it starts at different times on the ranks, and yet ends
// at the same time on all.

#include <fmt/format.h>

#include <algorithm>

#include "profiler/analysis/collectives/stages.h"

namespace weft::analysis {
namespace {

constexpr std::size_t kFewestRuns = 4;     // Fewer can end together by chance.
constexpr std::size_t kRunsCompared = 64;  // Bounds the memory for each kernel.
/// How many times further apart the starts must be than the ends. Equal work on all ranks gives 1.
constexpr double kStartsPerEnds = 5;
/// And what share of the time the ranks must then spend waiting, for jitter not to count.
constexpr double kLeastWaitShare = 0.1;

/// The first runs of one kernel, over the ranks so far.
struct KernelRuns {
  std::size_t ranks = 0;
  std::size_t count = 0;         ///< On each of them.
  std::vector<Interval> starts;  ///< For each run, from the first rank's to the last's.
  std::vector<Interval> ends;
};

void add_runs(const RankView& view, std::int64_t offset_ns, std::vector<KernelRuns>& kernels) {
  const model::Events& events = view.events;
  std::vector<std::vector<Interval>> times(kernels.size());
  std::vector<std::size_t> counts(kernels.size());
  for (EventId event = 0; event < events.size(); ++event) {
    if (view.work[event] != Work::kCompute) continue;
    const model::LabelId label = events.label[event];
    if (counts[label]++ >= kRunsCompared) continue;
    times[label].push_back(view.working_time_of(event).moved_by(offset_ns));
  }
  for (std::size_t label = 0; label < kernels.size(); ++label) {
    KernelRuns& runs = kernels[label];
    if (counts[label] < kFewestRuns || (runs.ranks > 0 && counts[label] != runs.count)) continue;
    runs.count = counts[label];
    ++runs.ranks;
    std::ranges::sort(times[label], {}, &Interval::start_ns);
    const auto widen = [](std::vector<Interval>& spreads, std::size_t run, std::int64_t ns) {
      if (run == spreads.size()) spreads.push_back({ns, ns});
      spreads[run] = {std::min(spreads[run].start_ns, ns), std::max(spreads[run].end_ns, ns)};
    };
    for (std::size_t run = 0; run < times[label].size(); ++run) {
      widen(runs.starts, run, times[label][run].start_ns);
      widen(runs.ends, run, times[label][run].end_ns);
    }
  }
}

bool acts_as_collective(const KernelRuns& runs) {
  double starts_ns = 0;
  double ends_ns = 0;
  double whole_ns = 0;
  for (std::size_t run = 0; run < runs.starts.size(); ++run) {
    if (runs.starts[run].end_ns > runs.ends[run].start_ns) return false;
    starts_ns += static_cast<double>(runs.starts[run].length_ns());
    ends_ns += static_cast<double>(runs.ends[run].length_ns());
    whole_ns += static_cast<double>(runs.ends[run].end_ns - runs.starts[run].start_ns);
  }
  return starts_ns > kStartsPerEnds * ends_ns && starts_ns > kLeastWaitShare * whole_ns;
}

/// The function's own name, which is safe in a shell and in a rule.
std::string_view function_name(std::string_view name) {
  constexpr std::string_view kLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:";
  for (const std::string_view lead : {"void ", "(anonymous namespace)::"}) {
    if (name.starts_with(lead)) name.remove_prefix(lead.size());
  }
  name.remove_prefix(std::min(name.size(), name.find_first_of(kLetters)));
  return name.substr(0, name.find_first_not_of(kLetters));
}

}  // namespace

void note_probable_collectives(MatchState& state) {
  if (state.views.size() < 2 || !std::ranges::all_of(state.views, &RankFacts::on_device)) return;
  std::vector<KernelRuns> kernels(state.run.labels.size());
  std::mutex mutex;
  state.views.for_each([&](const RankView& view) {
    const std::lock_guard lock(mutex);
    add_runs(view, state.ranks[view.index].clock_offset_ns, kernels);
  });
  for (model::LabelId label = 0; label < kernels.size(); ++label) {
    if (kernels[label].ranks != state.views.size() || !acts_as_collective(kernels[label])) continue;
    const std::string& name = state.run.labels[label].name;
    if (state.views.roles()[label].device->by_user) continue;
    state.note("probable_collective",
               fmt::format("{0} counts as compute, but is probably a collective: it ends together "
                           "on all ranks, though it starts apart. If so, pass --comm {0}",
                           function_name(name)));
  }
}

}  // namespace weft::analysis
