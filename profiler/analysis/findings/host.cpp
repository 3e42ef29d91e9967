// Findings about what the host does while the rest of the job waits for it.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "profiler/analysis/findings/search.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::analysis {
namespace {

/// A rank stands out if it spends this many times what the median rank does.
constexpr double kTimesMedianToStandOut = 2;

/// One sort of the host's pieces.
struct PieceSort {
  TimeKind kind = TimeKind::kHost;
  HostCode code = HostCode::kOther;

  template <typename Piece>
  bool operator()(const Piece& piece) const {
    return piece.kind == kind && piece.code == code;
  }
};

/// The host's time on the critical path in the pieces of one sort.
struct HostShare {
  std::int64_t path_ns = 0;
  PathSegment longest;
  std::map<model::LabelId, std::int64_t> activities_ns;  ///< kNoIndex for nothing recorded.
  std::map<std::uint32_t, std::int64_t> ranks_ns;
};

HostShare share_of_path(const FindingSearch& search, PieceSort passes) {
  HostShare share;
  for (const PathSegment& segment : search.report.path.segments) {
    if (!segment.is_piece || !passes(segment)) continue;
    const std::int64_t ns = segment.time.length_ns();
    share.path_ns += ns;
    share.ranks_ns[segment.rank] += ns;
    share.activities_ns[segment.activity_label] += ns;
    if (ns > share.longest.time.length_ns()) share.longest = segment;
  }
  return share;
}

Edit without(PieceSort passes) {
  return {[passes](RankScenario& scenario) {
    scale_host(scenario, 0, passes);
    return 1;
  }};
}

/// Adds a finding without words, if leaving those pieces out gains enough.
Finding* add_host_finding(FindingSearch& search, const char* kind, PieceSort passes,
                          HostShare& share) {
  share = share_of_path(search, passes);
  if (!search.could_matter(share.path_ns)) return nullptr;
  const std::int64_t gain_ns = search.gain_of_fault_ns({without(passes)});
  if (gain_ns == 0) return nullptr;
  Finding finding{.kind = kind,
                  .certainty = Certainty::kObserved,
                  .cost_ns = share.path_ns,
                  .gain_ns = gain_ns,
                  .window = share.longest.time};
  for (const auto& entry : share.ranks_ns) finding.ranks.push_back(entry.first);
  const PathSegment& piece = share.longest;
  if (piece.kind != TimeKind::kHost || piece.event != piece.activity || piece.event == kNoEvent) {
    search.show(finding,
                {share.longest.rank, piece.kind == TimeKind::kHost ? piece.event : piece.activity});
  } else {
    finding.evidence.push_back({share.longest.rank, piece.event});  // It may hold the whole step.
  }
  return &search.findings.emplace_back(std::move(finding));
}

/// The ranks that spend far more than the others on a kind of time, or else all that spend any.
std::vector<std::uint32_t> ranks_at_fault(const Report& report, TimeKind kind) {
  std::vector<double> times_ns;
  for (const RankReport& rank : report.ranks)
    times_ns.push_back(static_cast<double>(rank.host_ns[static_cast<std::size_t>(kind)]));
  std::vector<double> sorted_ns = times_ns;
  std::ranges::sort(sorted_ns);
  const double usual_ns = kTimesMedianToStandOut * sorted_ns[(sorted_ns.size() - 1) / 2];
  const double least_ns =
      sorted_ns.back() > usual_ns ? std::max(usual_ns, sorted_ns.back() / 10) : 0;
  std::vector<std::uint32_t> ranks;
  for (std::uint32_t rank = 0; rank < times_ns.size(); ++rank) {
    if (times_ns[rank] > least_ns) ranks.push_back(rank);
  }
  return ranks;
}

void add_pause(FindingSearch& search, TimeKind kind, const char* subject, const char* advice) {
  HostShare share;
  Finding* finding = add_host_finding(search, time_kind_name(kind), {kind}, share);
  if (finding == nullptr) return;
  const model::Run& run = search.analysis.run();
  finding->ranks = ranks_at_fault(search.report, kind);
  finding->message =
      fmt::format("{} on {} holds up {} for {}{}.", subject, ranks_text(run, finding->ranks),
                  finding->ranks.size() < run.ranks.size() ? "the other ranks" : "the job",
                  search.per_step_text(share.path_ns),
                  search.line_text({share.longest.rank, share.longest.event}));
  finding->advice = advice;
}

/// Ranks run one program, so what holds up the one on the path holds up the others next.
std::vector<std::uint32_t> device_ranks(const Analysis& analysis) {
  std::vector<std::uint32_t> ranks;
  for (const RankFacts& rank : analysis.ranks()) {
    if (rank.on_device() && rank.counts()) ranks.push_back(rank.index);
  }
  return ranks;
}

void add_host_code(FindingSearch& search) {
  HostShare share;
  Finding* finding = add_host_finding(search, "host_code", {.code = HostCode::kLong}, share);
  if (finding == nullptr) return;
  const auto& [label, ns] =
      *std::ranges::max_element(share.activities_ns, {}, [](auto& entry) { return entry.second; });
  const std::string line = search.line_text({share.longest.rank, share.longest.event});
  finding->message = fmt::format(
      "The job waits {} for host code that runs for over {} at a time. {} of that is {}.{}",
      search.per_step_text(share.path_ns), model::format_duration(kLongestDispatchNs),
      percent_text(static_cast<double>(ns), static_cast<double>(share.path_ns)),
      label == kNoIndex ? "outside any recorded range"
                        : "in " + brief_name(search.analysis.run().labels[label].name),
      line.empty() ? "" : " The longest is" + line + '.');
  finding->advice =
      "Take it out of the step: do it less often, ahead of time, or on another thread.";
  if (line.empty()) finding->advice += " Profile with with_stack=True to see which code it is.";
}

void add_host_syncs(FindingSearch& search) {
  std::int64_t count = 0;
  std::int64_t idle_ns = 0;
  const PathSegment* example = nullptr;
  for (const PathSegment& segment : search.report.path.segments) {
    if (segment.kind == TimeKind::kHost || segment.kind == TimeKind::kLaunchLatency)
      idle_ns += segment.time.length_ns();
    if (!segment.is_host_sync) continue;
    ++count;
    if (example == nullptr || count == 2) example = &segment;  // The first may be a step's only.
  }
  if (example == nullptr || !search.could_matter(idle_ns)) return;
  const std::int64_t gain_ns = search.gain_of_fault_ns({Edit{cut_host_syncs}});
  if (gain_ns == 0) return;
  const auto graph = search.analysis.rank_graph(example->rank);
  const RankView& view = *graph->view;
  const EventId around =
      std::ranges::partition_point(
          graph->pieces, [&](auto& piece) { return piece.start_ns < example->time.end_ns; })[-1]
          .event;
  const std::int64_t each = std::max<std::int64_t>(search.per_step_ns(count), 1);
  Finding finding{
      "host_sync",
      fmt::format("The host waits for the GPU {}{}, as in {}{}. Each time, the GPU then has "
                  "nothing queued.",
                  each == 1 ? "once" : model::format_count(each) + " times",
                  search.clock.has_steps() ? " a step" : "",
                  brief_name(view.label_of(around == kNoEvent ? example->event : around).name),
                  search.line_text({example->rank, example->event})),
      "Keep values on the GPU: call .item(), .cpu() and synchronize() only every few steps, and "
      "copy with "
      "non_blocking=True. torch.cuda.set_sync_debug_mode(\"warn\") names each place.",
      Certainty::kObserved,
      gain_ns * std::ssize(search.clock.traced().periods),
      gain_ns,
      device_ranks(search.analysis)};
  search.show(finding, {example->rank, example->event});
  search.findings.push_back(std::move(finding));
}

void add_host_bound(FindingSearch& search) {
  HostShare share;
  Finding* finding = add_host_finding(search, "host_bound", {.code = HostCode::kDispatch}, share);
  if (finding == nullptr) return;
  finding->ranks = device_ranks(search.analysis);
  if (2 * share.activities_ns[kNoIndex] > share.path_ns) finding->certainty = Certainty::kInferred;
  finding->message = fmt::format(
      "The host launches work more slowly than the GPU runs it: the GPU waits {} for it.",
      search.per_step_text(share.path_ns));
  finding->advice =
      "Launch less: CUDA graphs, torch.compile(mode=\"reduce-overhead\"), a fused optimizer or "
      "larger batches. "
      "The profiler slows the host too, so time a run without it.";
}

}  // namespace

void find_host_pauses(FindingSearch& search) {
  add_pause(
      search, TimeKind::kDataLoading, "Data loading",
      "Load ahead of the step: raise the DataLoader's num_workers and prefetch_factor, and set "
      "pin_memory and persistent_workers.");
  add_pause(search, TimeKind::kGarbageCollection, "Python's garbage collection",
            "Call gc.freeze() and gc.disable() after setup, and gc.collect() on all ranks in the "
            "same step, seldom.");
}

void find_host_limits(FindingSearch& search) {
  add_host_code(search);
  add_host_syncs(search);
  add_host_bound(search);
}

}  // namespace weft::analysis
