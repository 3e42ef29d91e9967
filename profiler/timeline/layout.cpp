#include "profiler/timeline/layout.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "profiler/timeline/labels.h"
#include "profiler/timeline/strip.h"

namespace weft::timeline {
namespace {

constexpr float kTickSpacing = 90;
constexpr float kLabelPadding = 4;
constexpr float kNarrowestLabelled = 24;
constexpr float kHitSlack = 3;

std::vector<Tick> ticks_of(const Frame& frame) {
  return make_ticks(frame.viewport, static_cast<int>(frame.plot().width() / kTickSpacing));
}

Color slice_color(Kind kind, float tint, const Theme& theme) {
  if (kind == Kind::kIdle) return theme.idle;
  Color color = theme.host;
  if (kind == Kind::kCompute) color = kComputeColor;
  if (kind == Kind::kCommunication) color = kCommunicationColor;
  if (kind == Kind::kCopy) color = kCopyColor;
  return mix(color, {0xFFFFFF}, tint);
}

Rect slice_rect(const Lane& lane, std::size_t slice, float top, const Frame& frame) {
  const float left = std::min(frame.x_of(lane.start_ns(slice)), frame.area.right - frame.pixel);
  float right = std::max(frame.x_of(lane.end_ns(slice)), left + frame.pixel);
  if (right - left > 4) right -= frame.pixel;  // Parts it from a slice that follows at once.
  return {left, top + 1, right, top + kLaneHeight - 1};
}

void add_slice(const LabelLook& look, Kind kind, Rect rect, const Frame& frame, Scene& scene) {
  const Color color = slice_color(kind, look.tint, frame.theme);
  Box& previous = scene.boxes.back();
  if (previous.color == color && previous.rect.top == rect.top &&
      previous.rect.right >= rect.left) {
    previous.rect.right = std::max(previous.rect.right, rect.right);
  } else {
    scene.boxes.push_back({rect, color});
  }
  if (rect.width() < kNarrowestLabelled) return;
  std::string label = fit_name(look.name, rect.width() - 2 * kLabelPadding, frame.measure);
  if (label.empty()) return;
  scene.texts.push_back({rect.left + kLabelPadding, (rect.top + rect.bottom) / 2, std::move(label),
                         kind == Kind::kIdle ? frame.theme.muted_text : text_color_on(color)});
}

/// Time is cut into buckets about a pixel wide, and each shows the longest slice that starts in
/// it. Their width is a power of two and their edges are fixed, so that panning does not shimmer.
void add_lane(const Timeline& timeline, const RankLanes& rank, const Lane& lane, float top,
              const Frame& frame, Scene& scene) {
  const analysis::Interval window = frame.viewport.window();
  const double pixel_ns = frame.viewport.span_ns * frame.pixel / frame.plot().width();
  const auto bucket_ns = static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp(pixel_ns * 1.5, 1.0, 1e18))));
  std::size_t first = lane.first_reaching(window.start_ns);
  while (first < lane.size() && lane.start_ns(first) <= window.end_ns) {
    const std::int64_t bucket_end_ns = (lane.start_ns(first) & -bucket_ns) + bucket_ns;
    const std::size_t last = lane.first_starting(bucket_end_ns, first + 1);
    const std::size_t slice = lane.longest(first, last);
    const model::EventId event = lane.event(slice);
    add_slice(timeline.labels[rank.source->events.label[event]], rank.kinds[event],
              slice_rect(lane, slice, top, frame), frame, scene);
    first = last;
  }
}

void add_row_name(std::string_view name, float indent, float top, Color color, const Frame& frame,
                  Scene& scene) {
  scene.texts.push_back({frame.area.left + indent, top + kLaneHeight / 2,
                         elide(name, kGutterWidth - indent - 8, Font::kSmall, frame.measure),
                         color});
}

void add_track(const Timeline& timeline, const Row& row, const Frame& frame, Scene& scene) {
  const RankLanes& rank = timeline.ranks[row.rank];
  const TrackLanes& track = rank.tracks[row.track];
  const float top = frame.y_of(row.top);
  const float name_top =
      std::max(top, std::min(frame.area.top, frame.y_of(row.bottom) - kLaneHeight));
  const bool is_host = track.kind == Kind::kHost;
  add_row_name(track.name, is_host ? 36 : 22, name_top,
               is_host ? frame.theme.muted_text : frame.theme.text, frame, scene);
  auto depth = static_cast<std::size_t>(std::max(frame.area.top - top, 0.0F) / kLaneHeight);
  for (; depth < track.lanes.size(); ++depth) {
    const float lane_top = top + static_cast<float>(depth) * kLaneHeight;
    if (lane_top >= frame.area.bottom) break;
    add_lane(timeline, rank, track.lanes[depth], lane_top, frame, scene);
  }
}

/// A boxed plus or minus.
void add_fold_mark(float left, float middle_y, bool open, const Frame& frame, Scene& scene) {
  const Color color = frame.theme.muted_text;
  scene.boxes.push_back({{left, middle_y - 5, left + 11, middle_y + 6}, frame.theme.grid});
  scene.boxes.push_back({{left + 2, middle_y, left + 9, middle_y + 1}, color});
  if (!open) scene.boxes.push_back({{left + 5, middle_y - 3, left + 6, middle_y + 4}, color});
}

void add_backdrop(std::span<const Row> rows, const Frame& frame, Scene& scene) {
  const Rect& area = frame.area;
  scene.boxes.push_back({area, frame.theme.background});
  for (const Row& row : rows) {
    if (row.kind != RowKind::kStrip) continue;
    const float top = frame.y_of(row.top);
    scene.boxes.push_back(
        {{area.left, top, area.right, frame.y_of(row.bottom)}, frame.theme.panel});
    scene.boxes.push_back({{area.left, top, area.right, top + 1}, frame.theme.grid});
  }
  for (const Tick& tick : ticks_of(frame)) {
    const float x = frame.x_at(tick.fraction);
    scene.boxes.push_back({{x, area.top, x + frame.pixel, area.bottom}, frame.theme.grid});
  }
}

std::span<const Row> rows_within(const std::vector<Row>& rows, float top, float bottom) {
  const auto first = std::partition_point(rows.begin(), rows.end(),
                                          [&](const Row& row) { return row.bottom <= top; });
  return {first,
          std::partition_point(first, rows.end(), [&](const Row& r) { return r.top <= bottom; })};
}

std::optional<std::size_t> slice_near(const Lane& lane, const Frame& frame, float x) {
  for (const float slack : {0.0F, kHitSlack}) {
    const std::int64_t from_ns = frame.viewport.time_at(frame.fraction_at(x - slack));
    const std::int64_t to_ns = frame.viewport.time_at(frame.fraction_at(x + slack + frame.pixel));
    const std::size_t first = lane.first_reaching(from_ns);
    const std::size_t last = lane.first_starting(to_ns + 1, first);
    if (first < last) return lane.longest(first, last);
  }
  return std::nullopt;
}

}  // namespace

float Frame::x_at(double fraction) const {
  const double offset = std::clamp(fraction, 0.0, 1.0) * plot().width();
  return plot().left + static_cast<float>(std::round(offset / pixel)) * pixel;
}

Viewport default_viewport(const Timeline& timeline) {
  constexpr double kMargin = 1.02;
  return Viewport::showing(timeline.work_extent, timeline.work_extent.start_ns)
      .zoomed(1 / kMargin, 0.5);
}

void lay_out_rows(const Timeline& timeline, const std::vector<Row>& rows, const Frame& frame,
                  Scene& scene) {
  if (frame.plot().width() < 1) return;
  const auto visible = rows_within(rows, frame.scroll_y, frame.scroll_y + frame.area.height());
  add_backdrop(visible, frame, scene);
  for (const Row& row : visible) {
    const float top = frame.y_of(row.top);
    if (row.kind == RowKind::kTrack) {
      add_track(timeline, row, frame, scene);
    } else if (row.kind == RowKind::kHostHeading) {
      add_fold_mark(frame.area.left + 22, top + kLaneHeight / 2 - 1, row.open, frame, scene);
      add_row_name("host and annotations", 38, top, frame.theme.muted_text, frame, scene);
    } else {
      lay_out_strip(timeline.ranks[row.rank], row, frame, scene);
      if (frame.medium == Medium::kWindow) {
        add_fold_mark(frame.area.left + 6, top + 14, row.open, frame, scene);
      }
    }
  }
}

void lay_out_axis(const Frame& frame, Scene& scene) {
  if (frame.plot().width() < 1) return;
  const Color color = frame.theme.muted_text;
  const float bottom = frame.area.top;
  scene.texts.push_back({frame.plot().left - 12, bottom - 14, "communication in view", color,
                         Font::kSmall, Align::kRight});
  for (Tick& tick : ticks_of(frame)) {
    const float x = frame.x_at(tick.fraction);
    scene.boxes.push_back({{x, bottom - 5, x + frame.pixel, bottom}, color});
    const float half = frame.measure(tick.label, Font::kSmall) / 2;
    if (x - half < frame.plot().left - 6 || x + half > frame.area.right) continue;
    scene.texts.push_back(
        {x, bottom - 14, std::move(tick.label), color, Font::kSmall, Align::kCenter});
  }
}

std::optional<Hit> hit_test(const Timeline& timeline, const std::vector<Row>& rows,
                            const Frame& frame, float x, float y) {
  const float row_y = y - frame.area.top + frame.scroll_y;
  const auto found = rows_within(rows, row_y, row_y);
  if (!frame.area.contains(x, y) || found.empty()) return std::nullopt;
  Hit hit = {found.front()};
  if (hit.row.kind != RowKind::kTrack || !frame.plot().contains(x, y)) return hit;

  const auto& lanes = timeline.ranks[hit.row.rank].tracks[hit.row.track].lanes;
  const auto depth =
      std::min(static_cast<std::size_t>((row_y - hit.row.top) / kLaneHeight), lanes.size() - 1);
  if (const auto slice = slice_near(lanes[depth], frame, x)) {
    const float top = frame.y_of(hit.row.top) + static_cast<float>(depth) * kLaneHeight;
    hit.event = lanes[depth].event(*slice);
    hit.rect = slice_rect(lanes[depth], *slice, top, frame);
  }
  return hit;
}

}  // namespace weft::timeline
