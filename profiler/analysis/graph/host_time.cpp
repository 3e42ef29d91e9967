#include "profiler/analysis/graph/host_time.h"

#include <algorithm>
#include <array>
#include <numeric>
#include "storage/model/columns.h"

namespace weft::analysis {
namespace {

/// Of a rank's launches. A thread with fewer, such as one that pins memory, works beside the
/// others.
constexpr double kLeastLaunchShare = 0.1;

/// Lays nested ranges, given in order, out flat.
class PieceMaker {
 public:
  PieceMaker(const RankView& view, std::size_t ranges) : view_(view) {
    model::reserve_column(pieces_, ranges);
  }

  void add(EventId event) {
    const Interval time = view_.time_of(event);
    close_until(time.start_ns);
    const Role& role = view_.role_of(event);
    const Range outer = open_.back();
    const bool is_named_kind = outer.piece.kind == TimeKind::kDataLoading ||
                               outer.piece.kind == TimeKind::kGarbageCollection;
    Range range{{time.start_ns, event, outer.piece.activity}, time.end_ns, outer.is_annotated};
    if (role.is(Tag::kGarbageCollection) || (role.is(Tag::kDataLoader) && !is_named_kind)) {
      range.piece.kind =
          role.is(Tag::kDataLoader) ? TimeKind::kDataLoading : TimeKind::kGarbageCollection;
      range.piece.activity = event;
      range.hides_inner = true;
    } else if (outer.hides_inner) {
      return;
    } else if (role.category == Category::kOperator || role.category == Category::kRuntime ||
               view_.work[event] != Work::kNone) {
      range.piece.kind = kind_of_operator(event);
      range.hides_inner = true;
      if (!outer.is_annotated) range.piece.activity = event;
    } else if (role.category != Category::kPython) {
      range.piece.activity = event;
      range.is_annotated = true;
    } else if (!outer.is_annotated) {
      range.piece.activity = event;
    }
    open_.push_back(range);
    begin(range.piece, time.start_ns);
  }

  std::vector<HostPiece> finish() && {
    close_until(kAllTime.end_ns - 1);
    return std::move(pieces_);
  }

 private:
  struct Range {
    HostPiece piece;
    std::int64_t end_ns = kAllTime.end_ns;
    bool is_annotated = false;
    bool hides_inner = false;
  };

  /// On the host, a range such as a backward function is compute if operators fill most of it.
  TimeKind kind_of_operator(EventId event) const {
    if (view_.on_device()) return TimeKind::kHost;
    if (view_.work[event] == Work::kLocalCopy) return TimeKind::kCopy;
    const Interval time = view_.time_of(event);
    const bool computes = 2 * view_.activity().compute.covered_ns(time) > time.length_ns();
    return computes ? TimeKind::kCompute : TimeKind::kHost;
  }

  void begin(HostPiece piece, std::int64_t start_ns) {
    piece.start_ns = std::max(start_ns, pieces_.back().start_ns);
    if (pieces_.back().start_ns == piece.start_ns) pieces_.pop_back();
    pieces_.push_back(piece);
  }

  void close_until(std::int64_t time_ns) {
    while (open_.size() > 1 && open_.back().end_ns <= time_ns) {
      const std::int64_t end_ns = open_.back().end_ns;
      open_.pop_back();
      begin(open_.back().piece, end_ns);
    }
  }

  const RankView& view_;
  std::vector<Range> open_{1};
  std::vector<HostPiece> pieces_{{kAllTime.start_ns}};
};

}  // namespace

const char* time_kind_name(TimeKind kind) {
  constexpr std::array<const char*, kTimeKinds> kNames = {
      "compute",        "communication", "copy",   "host", "data_loading", "garbage_collection",
      "launch_latency", "late_start",    "unknown"};
  return kNames.at(static_cast<std::size_t>(kind));
}

TimeKind time_kind_of(Work work) {
  if (work == Work::kCompute) return TimeKind::kCompute;
  if (work == Work::kCommunication) return TimeKind::kCommunication;
  return work == Work::kLocalCopy ? TimeKind::kCopy : TimeKind::kUnknown;
}

std::vector<bool> find_driving_threads(const RankView& view, const RankSteps& steps) {
  const model::Events& events = view.events;
  std::vector<double> counts(view.rank.tracks.size());
  for (EventId event = 0; event < view.work.size(); ++event) {
    if (view.work[event] == Work::kNone) continue;
    const EventId launch = view.on_device() ? view.launch_of(event) : event;
    const bool counts_here = view.on_device() ? launch != kNoEvent && launch != event
                                              : view.work[event] != Work::kCommunication;
    if (counts_here) ++counts[events.track[launch]];
  }
  std::vector<bool> drives(counts.size());
  const double total = std::reduce(counts.begin(), counts.end());
  for (std::size_t track = 0; track < counts.size() && view.on_device(); ++track) {
    drives[track] = total > 0 && counts[track] >= kLeastLaunchShare * total;
  }
  if (!steps.steps.empty() && steps.steps[0].range != kNoEvent) {
    drives[events.track[steps.steps[0].range]] = true;
  } else if (total > 0) {
    drives[std::ranges::max_element(counts) - counts.begin()] = true;
  }
  return drives;
}

std::vector<HostPiece> divide_host_time(const RankView& view, const RankSteps& steps,
                                        const std::vector<bool>& drives) {
  const model::Events& events = view.events;
  std::vector<std::uint8_t> tells;
  for (const Role& role : view.roles) {
    tells.push_back(role.is_range() && !role.device && role.category != Category::kCapture);
  }
  for (const Step& step : steps.steps) {
    if (step.range != kNoEvent) tells[events.label[step.range]] = 0;
  }
  const std::vector<std::uint8_t> is_driving(drives.begin(), drives.end());
  std::vector<EventId> ranges = view.events_where([&](EventId event) {
    return tells[events.label[event]] != 0 && is_driving[events.track[event]] != 0 &&
           view.work[event] != Work::kCommunication && view.is_chosen(event);
  });
  sort_outermost_first(events, ranges);
  PieceMaker maker(view, ranges.size());
  for (const EventId event : ranges) maker.add(event);
  std::vector<HostPiece> pieces = std::move(maker).finish();
  // A pause at the end of the last step must have an end, like the others.
  if (!steps.steps.empty() && steps.steps.back().host.end_ns > pieces.back().start_ns) {
    pieces.push_back({steps.steps.back().host.end_ns});
  }
  for (std::size_t i = 1; i + 1 < pieces.size() && !view.unprofiled.intervals().empty(); ++i) {
    const Interval time = {pieces[i].start_ns, pieces[i + 1].start_ns};
    pieces[i].is_unprofiled =
        pieces[i].event == kNoEvent && 2 * view.unprofiled.covered_ns(time) > time.length_ns();
  }
  return pieces;
}

}  // namespace weft::analysis
