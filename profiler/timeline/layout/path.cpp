#include "profiler/timeline/layout/path.h"

#include <algorithm>
#include <bit>

#include "profiler/tables/critical_path.h"
#include "profiler/timeline/layout/strip.h"

namespace weft::timeline {
namespace {

using analysis::PathSegment;
using analysis::TimeKind;

constexpr std::uint8_t kOffPathAlpha = 190;
constexpr float kPathLineWidth = 2;
constexpr float kCrowdedWidth = 12;  // Five jumps within it would merge into a block.

/// A stretch of the path at one height.
struct PathMark {
  Rect rect;
  /// Set for the host's time while its rows are folded, which nothing else draws.
  std::optional<TimeKind> folded_kind{};

  /// Below it, but above a stack of lanes, whose foot may be far out of sight.
  float line_y() const { return rect.height() > kLaneHeight ? rect.top - 1 : rect.bottom; }
};

bool is_on_host(const PathSegment& segment) { return segment.is_piece; }

/// On a CPU, a range such as a backward function computes through the operators of its thread.
std::optional<std::size_t> work_track_beside(const IndexedRank& rank, model::EventId range) {
  const auto& threads = rank.view->events.track;
  for (std::size_t i = 0; i < rank.tracks.size(); ++i) {
    const IndexedTrack& track = rank.tracks[i];
    if (is_work(track.kind) && threads[track.lanes.front().event(0)] == threads[range]) return i;
  }
  return std::nullopt;
}

class PathMarks {
 public:
  PathMarks(std::span<const Row> rows, const Frame& frame) : rows_(rows), frame_(frame) {}

  /// From left to right. Cells have fixed edges, so that panning does not shimmer.
  std::vector<PathMark> find() && {
    const analysis::Interval window = frame_.viewport.window();
    const auto pixels = static_cast<std::int64_t>(frame_.plot().width() / frame_.pixel) + 1;
    const auto cell_ns = static_cast<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(window.length_ns() / pixels + 1)));
    std::int64_t now_ns = window.start_ns;
    for (auto next = reaching(now_ns); next != frame_.path.end(); next = reaching(now_ns)) {
      now_ns = std::max(now_ns, next->time.start_ns);
      if (now_ns >= window.end_ns) break;
      const std::int64_t cell_end_ns = (now_ns | (cell_ns - 1)) + 1;
      std::int64_t until_ns = next->time.end_ns;
      if (until_ns < cell_end_ns) {
        until_ns = cell_end_ns;
        const auto middle = reaching(cell_end_ns - cell_ns / 2);
        if (middle != frame_.path.end() && middle->time.start_ns < cell_end_ns) {
          next = std::max(next, middle);
        }
      }
      add(static_cast<std::size_t>(next - frame_.path.begin()), {now_ns, until_ns});
      now_ns = until_ns;
    }
    return std::move(marks_);
  }

 private:
  std::span<const PathSegment>::iterator reaching(std::int64_t ns) const {
    return std::ranges::partition_point(frame_.path,
                                        [&](auto& segment) { return segment.time.end_ns <= ns; });
  }

  /// The host's time between two ranges goes on the thread of a range beside it.
  model::EventId event_near(std::size_t index) const {
    const PathSegment& own = frame_.path[index];
    if (own.event != analysis::kNoEvent || !is_on_host(own)) return own.event;
    for (const std::size_t near : {index + 1, index - 1, index + 2, index - 2}) {
      if (near >= frame_.path.size()) continue;
      const PathSegment& other = frame_.path[near];
      if (other.rank == own.rank && is_on_host(other) && other.event != analysis::kNoEvent)
        return other.event;
    }
    return analysis::kNoEvent;
  }

  /// Pinned rows are few and in any order; the others are in the order of their ranks.
  std::span<const Row> rows_of_rank(std::size_t rank) const {
    if (rows_.empty() || rows_.front().pinned) return rows_;
    return {std::ranges::lower_bound(rows_, rank, {}, &Row::rank),
            std::ranges::upper_bound(rows_, rank, {}, &Row::rank)};
  }

  std::optional<PathMark> place(std::size_t index) const {
    const PathSegment& segment = frame_.path[index];
    const IndexedRank& rank = frame_.timeline().ranks[segment.rank];
    const model::EventId event = event_near(index);
    const bool has_event = event != analysis::kNoEvent;
    Kind kind = has_event ? rank.kind_of(event) : Kind::kHost;
    const std::span<const Row> rows = rows_of_rank(segment.rank);
    std::optional<std::size_t> track;
    if (has_event && segment.kind == TimeKind::kCompute && !is_work(kind)) {
      kind = Kind::kCompute;
      track = work_track_beside(rank, event);
    } else if (const auto on = has_event && rows.size() > 1 ? rank.locate(event) : std::nullopt) {
      track = on->track;
    }
    const Row* holder = nullptr;
    for (const Row& row : rows) {
      if (row.rank != segment.rank) continue;
      if (row.kind == RowKind::kTrack && row.track == track)
        return PathMark{{0, frame_.y_of(row.top), 0, frame_.y_of(row.bottom)}};
      if (row.kind == RowKind::kStrip || (row.kind == RowKind::kHostHeading && !is_work(kind)))
        holder = &row;
    }
    if (holder == nullptr) return std::nullopt;
    Rect band = {0, frame_.y_of(holder->top) + 2, 0, frame_.y_of(holder->bottom) - 2};
    if (holder->kind == RowKind::kStrip) {
      const StripBands bands = bands_of(*holder, frame_);
      band = kind == Kind::kCommunication ? bands.communication : bands.compute;
    }
    if (is_work(kind)) return PathMark{band};
    return PathMark{band,
                    segment.kind == TimeKind::kLaunchLatency ? TimeKind::kHost : segment.kind};
  }

  void add(std::size_t index, analysis::Interval time) {
    std::optional<PathMark> mark = place(index);
    if (!mark) return;
    mark->rect.left = frame_.x_of(time.start_ns);
    mark->rect.right = frame_.x_of(time.end_ns);
    if (mark->rect.width() <= 0) return;
    PathMark* last = marks_.empty() ? nullptr : &marks_.back();
    if (last != nullptr && last->rect.right == mark->rect.left &&
        last->rect.top == mark->rect.top && last->folded_kind == mark->folded_kind) {
      last->rect.right = mark->rect.right;
    } else {
      marks_.push_back(*mark);
    }
  }

  std::span<const Row> rows_;
  const Frame& frame_;
  std::vector<PathMark> marks_;
};

void fade_around(const std::vector<PathMark>& marks, const Frame& frame, Scene& scene) {
  const Rect plot = frame.plot();
  const auto fade = [&](const Rect& rect) {
    if (rect.width() > 0 && rect.height() > 0)
      scene.boxes.push_back({rect, {frame.theme.background.rgb, kOffPathAlpha}});
  };
  float x = plot.left;
  for (const PathMark& mark : marks) {
    const auto [left, top, right, bottom] = mark.rect;
    fade({x, plot.top, left, plot.bottom});
    fade({left, plot.top, right, top});
    fade({left, bottom, right, plot.bottom});
    x = right;
  }
  fade({x, plot.top, plot.right, plot.bottom});
}

}  // namespace

void lay_out_path(std::span<const Row> rows, const Frame& frame, Scene& scene) {
  if (frame.path.empty() || frame.plot().width() < 1) return;
  const std::vector<PathMark> marks = PathMarks(rows, frame).find();
  fade_around(marks, frame, scene);
  const Theme& theme = frame.theme;
  for (const PathMark& mark : marks) {
    if (!mark.folded_kind) continue;
    Rect box = mark.rect;
    if (box.width() > kWidestWithoutGap) box.right -= frame.pixel;
    scene.boxes.push_back({box, theme.host});
    std::string label = tables::kind_text(*mark.folded_kind);
    if (frame.measure(label, Font::kSmall) + 8 > mark.rect.width())
      label.erase(0, label.rfind(' ') + 1);  // "loading" reads better than "data l...ing".
    add_label(label, mark.rect, text_color_on(theme.host), frame, scene);
  }
  for (std::size_t i = 0; i < marks.size(); ++i) {
    const float left = marks[i].rect.left;
    const float right = marks[i].rect.right;
    const float y = marks[i].line_y();
    scene.boxes.push_back({{left, y, right, y + kPathLineWidth}, theme.path});
    if (i == 0 || marks[i - 1].rect.right != left || marks[i - 1].line_y() == y) continue;
    const bool is_crowded = i >= 2 && i + 2 < marks.size() &&
                            marks[i + 2].rect.left - marks[i - 2].rect.left < kCrowdedWidth;
    const auto [high, low] = std::minmax({marks[i - 1].line_y(), y});
    constexpr std::uint8_t kCrowdedAlpha = 60;
    scene.boxes.push_back({{left - 1, high, is_crowded ? left : left + 1, low + kPathLineWidth},
                           is_crowded ? Color{theme.path.rgb, kCrowdedAlpha} : theme.path});
  }
}

}  // namespace weft::timeline
