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

using PieceTest = std::function<bool(const RankView&, const HostPiece&)>;

/// The host's time on the critical path in the pieces that pass a test.
struct HostShare {
  std::int64_t path_ns = 0;
  PathSegment longest;
  std::map<model::LabelId, std::int64_t> activities_ns;  ///< kNoIndex for nothing recorded.
  std::map<std::uint32_t, std::int64_t> ranks_ns;
};

HostShare share_of_path(const FindingSearch& search, const PieceTest& passes) {
  HostShare share;
  for (const PathSegment& segment : search.report.path.segments) {
    if (segment.piece == kNoIndex) continue;
    const RankView& view = search.analysis.ranks()[segment.rank];
    const std::vector<HostPiece>& pieces = search.analysis.graph().ranks[segment.rank].pieces;
    const HostPiece& piece = pieces[segment.piece];
    if (!passes(view, piece)) continue;
    const std::int64_t ns = segment.time.length_ns();
    share.path_ns += ns;
    share.ranks_ns[segment.rank] += ns;
    share
        .activities_ns[piece.activity == kNoEvent ? kNoIndex : view.events.label[piece.activity]] +=
        ns;
    if (ns > share.longest.time.length_ns()) share.longest = segment;
  }
  return share;
}

Edit without(const Analysis& analysis, const PieceTest& passes) {
  return [&analysis, passes](Scenario& scenario) {
    for (const RankView& view : analysis.ranks()) {
      scale_host(scenario, view.index, 0, [&](auto& piece) { return passes(view, piece); });
    }
  };
}

/// Adds a finding without words, if leaving those pieces out gains enough.
Finding* add_host_finding(FindingSearch& search, const char* kind, const PieceTest& passes,
                          HostShare& share) {
  share = share_of_path(search, passes);
  if (!search.could_matter(share.path_ns)) return nullptr;
  const Edit cure = without(search.analysis, passes);
  const std::int64_t gain_ns = search.gain_of_fault_ns(cure);
  if (gain_ns == 0) return nullptr;
  Finding finding{.kind = kind,
                  .certainty = Certainty::kObserved,
                  .cost_ns = share.path_ns,
                  .gain_ns = gain_ns,
                  .window = share.longest.time};
  for (const auto& entry : share.ranks_ns) finding.ranks.push_back(entry.first);
  const HostPiece& piece =
      search.analysis.graph().ranks[share.longest.rank].pieces[share.longest.piece];
  if (piece.kind != TimeKind::kHost || piece.event != piece.activity || piece.event == kNoEvent) {
    search.show(finding,
                {share.longest.rank, piece.kind == TimeKind::kHost ? piece.event : piece.activity});
  } else {
    finding.evidence.push_back({share.longest.rank, piece.event});  // It may hold the whole step.
  }
  return &search.findings.emplace_back(std::move(finding));
}

/// The ranks that spend far more than the others on a kind of time, or else all that spend any.
std::vector<std::uint32_t> ranks_at_fault(const Analysis& analysis, TimeKind kind) {
  std::vector<double> times_ns(analysis.ranks().size());
  for (std::uint32_t rank = 0; rank < times_ns.size(); ++rank) {
    const std::vector<HostPiece>& pieces = analysis.graph().ranks[rank].pieces;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (pieces[i].kind == kind) times_ns[rank] += static_cast<double>(piece_length_ns(pieces, i));
    }
  }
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
  Finding* finding = add_host_finding(
      search, time_kind_name(kind),
      [kind](auto&, const HostPiece& piece) { return piece.kind == kind; }, share);
  if (finding == nullptr) return;
  const model::Run& run = search.analysis.run();
  finding->ranks = ranks_at_fault(search.analysis, kind);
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
  for (const RankView& view : analysis.ranks()) {
    if (view.on_device() && view.counts()) ranks.push_back(view.index);
  }
  return ranks;
}

bool is_dispatch(const RankView& view, const HostPiece& piece) {
  return view.on_device() && piece.kind == TimeKind::kHost && !piece.is_long;
}

/// On a CPU, an operator that computes little and takes long has only lost its core.
bool is_host_code(const RankView& view, const HostPiece& piece) {
  return piece.kind == TimeKind::kHost && piece.is_long &&
         (view.on_device() || piece.event == kNoEvent ||
          view.role_of(piece.event).category != Category::kOperator);
}

void add_host_code(FindingSearch& search) {
  HostShare share;
  Finding* finding = add_host_finding(search, "host_code", is_host_code, share);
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
  const Graph& graph = search.analysis.graph();
  std::int64_t count = 0;
  std::int64_t idle_ns = 0;
  const Node* example = nullptr;
  for (const PathSegment& segment : search.report.path.segments) {
    const Node& node = graph.nodes[segment.node];
    if (segment.kind == TimeKind::kHost || segment.kind == TimeKind::kLaunchLatency)
      idle_ns += segment.time.length_ns();
    if (node.kind != NodeKind::kHostWait || segment.kind != TimeKind::kHost ||
        std::ranges::count(graph.edges_to(segment.node), EdgeKind::kHostSync, &Edge::kind) == 0) {
      continue;
    }
    ++count;
    if (example == nullptr || count == 2) example = &node;  // The first may be a step's only.
  }
  if (example == nullptr || !search.could_matter(idle_ns)) return;
  const Edit cure = &Scenario::cut_host_syncs;
  const std::int64_t gain_ns = search.gain_of_fault_ns(cure);
  if (gain_ns == 0) return;
  const RankView& view = search.analysis.ranks()[example->rank];
  const std::vector<HostPiece>& pieces = graph.ranks[example->rank].pieces;
  const EventId around =
      std::ranges::partition_point(
          pieces, [&](auto& piece) { return piece.start_ns < example->time.end_ns; })[-1]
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
  Finding* finding = add_host_finding(search, "host_bound", is_dispatch, share);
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
