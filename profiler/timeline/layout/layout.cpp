#include "profiler/timeline/layout/layout.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "profiler/timeline/labels.h"
#include "profiler/timeline/layout/axis.h"
#include "profiler/timeline/layout/strip.h"

namespace weft::timeline {
namespace {

constexpr float kLabelPadding = 4;
constexpr float kNarrowestLabelled = 24;  // Saves measuring names that have no room.
constexpr float kHitSlack = 3;            // Pixels, so that a thin slice can be pointed at.
constexpr float kUnmatchedFade = 0.75F;
constexpr double kLongestBucketNs = 1e18;  // It must fit in an int64.

Rect slice_rect(analysis::Interval time, float top, const Frame& frame) {
  Rect rect = frame.rect_of(time, top + 1, top + kLaneHeight - 1);
  if (rect.width() > kWidestWithoutGap) rect.right -= frame.pixel;
  return rect;
}

void add_slice(EventRef event, Rect rect, const Frame& frame, Scene& scene) {
  const bool is_faded = frame.matches != nullptr && !frame.matches->leaves_lit(event);
  Color color = slice_color(event, frame);
  if (is_faded) color = mix(color, frame.theme.background, kUnmatchedFade);
  Box& previous = scene.boxes.back();
  if (previous.color == color && previous.rect.top == rect.top &&
      previous.rect.right >= rect.left) {
    previous.rect.right = std::max(previous.rect.right, rect.right);
  } else {
    scene.boxes.push_back({rect, color});
  }
  if (rect.width() < kNarrowestLabelled) return;
  const bool is_muted = is_faded || frame.timeline().kind_of(event) == Kind::kIdle;
  add_label(frame.timeline().look_of(event).name, rect,
            is_muted ? frame.theme.muted_text : text_color_on(color), frame, scene);
}

/// Time is cut into buckets about a pixel wide, and each shows the longest slice that starts in
/// it. Their width is a power of two and their edges are fixed, so that panning does not shimmer.
void add_lane(std::size_t rank, const Lane& lane, float top, const Frame& frame, Scene& scene) {
  const double pixel_ns = frame.viewport.span_ns * frame.pixel / frame.plot().width();
  const auto bucket_ns = static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp(pixel_ns * 2, 1.0, kLongestBucketNs))));
  const std::vector<Lane::Bucket> buckets = lane.buckets(frame.viewport.window(), bucket_ns);
  // Far-apart reads overlap only in a loop as tight as this.
  std::vector<model::EventId> events(buckets.size());
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    events[i] = lane.event(buckets[i].longest);
    __builtin_prefetch(&frame.timeline().ranks[rank].view->events.label[events[i]]);
  }
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    add_slice({static_cast<std::uint32_t>(rank), events[i]},
              slice_rect(buckets[i].span, top, frame), frame, scene);
  }
}

/// Each pixel shows the largest value in it, so that no peak is lost.
void add_counter(const Counter& counter, analysis::Interval extent, float top, const Frame& frame,
                 Scene& scene) {
  const Rect plot = frame.plot();
  const float bottom = top + kLaneHeight - 1;
  const Color color = mix(frame.theme.muted_text, frame.theme.background, 0.6F);
  const auto pixels = static_cast<int>(plot.width() / frame.pixel);
  for (int pixel = 0; pixel < pixels; ++pixel) {
    const float x = plot.left + static_cast<float>(pixel) * frame.pixel;
    const analysis::Interval time = {frame.viewport.time_at(frame.fraction_at(x)),
                                     frame.viewport.time_at(frame.fraction_at(x + frame.pixel))};
    const std::optional<double> value = counter.peak(time);
    if (!value || time.start_ns > extent.end_ns) continue;
    const float y =
        bottom - std::max(1.0F, std::round(counter.share_of(*value) * (kLaneHeight - 2)));
    Box& last = scene.boxes.back();
    if (last.color == color && last.rect.top == y && last.rect.right >= x - frame.pixel / 2) {
      last.rect.right = x + frame.pixel;
    } else {
      scene.boxes.push_back({{x, y, x + frame.pixel, bottom}, color});
    }
  }
  if (const auto peak = counter.peak(frame.viewport.window())) {
    add_label("peak " + counter.describe(*peak), {plot.left, top, plot.right, top + kLaneHeight},
              frame.theme.text, frame, scene);
  }
}

void add_row_name(std::string_view name, float indent, float top, Color color, const Frame& frame,
                  Scene& scene) {
  scene.texts.push_back({frame.area.left + indent, top + kLaneHeight / 2,
                         elide(name, kGutterWidth - indent - 8, Font::kSmall, frame.measure),
                         color});
}

void add_track(const Row& row, const Frame& frame, Scene& scene) {
  const IndexedRank& rank = frame.timeline().ranks[row.rank];
  const IndexedTrack& track = rank.tracks[row.track];
  const float top = frame.y_of(row.top);
  const float name_top =
      std::max(top, std::min(frame.area.top, frame.y_of(row.bottom) - kLaneHeight));
  const bool is_host = track.kind == Kind::kHost;
  add_row_name(row.pinned ? rank.name + ", " + track.name : track.name,
               is_host && !row.pinned ? 36 : 22, name_top,
               is_host ? frame.theme.muted_text : frame.theme.text, frame, scene);
  if (track.counter) {
    return add_counter(*track.counter, rank.extent.value_or(analysis::kAllTime), top, frame, scene);
  }
  const float bottom = std::min(frame.area.bottom, frame.y_of(row.bottom));
  auto depth =
      row.first_lane + static_cast<std::size_t>(std::max(frame.area.top - top, 0.0F) / kLaneHeight);
  for (; depth < track.lanes.size() && frame.y_of(row.lane_top(depth)) < bottom; ++depth) {
    add_lane(row.rank, track.lanes[depth], frame.y_of(row.lane_top(depth)), frame, scene);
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
    if (row.is_heat_line()) continue;
    scene.boxes.push_back({{area.left, top, area.right, top + 1}, frame.theme.grid});
  }
  lay_out_grid(frame, scene);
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

/// The longest work of one kind near `x`, on any of the rank's tracks.
std::optional<model::EventId> work_near(const IndexedRank& rank, Kind kind, const Frame& frame,
                                        float x) {
  const auto& durations_ns = rank.view->events.duration_ns;
  std::optional<model::EventId> best;
  for (const IndexedTrack& track : rank.tracks) {
    if (track.kind == Kind::kHost) break;
    for (const Lane& lane : track.lanes) {
      const auto slice = slice_near(lane, frame, x);
      if (!slice || rank.kind_of(lane.event(*slice)) != kind) continue;
      if (!best || durations_ns[lane.event(*slice)] > durations_ns[*best]) {
        best = lane.event(*slice);
      }
    }
  }
  return best;
}

void hit_strip(const IndexedRank& rank, const Frame& frame, float x, float y, Hit& hit) {
  const StripBands bands = bands_of(hit.row, frame);
  const bool is_heat = hit.row.is_heat_line();
  Rect band = bands.communication;
  if (y >= band.top) hit.event = work_near(rank, Kind::kCommunication, frame, x);
  if (!hit.event && (is_heat || y < band.top)) {
    hit.event = work_near(rank, Kind::kCompute, frame, x);
    band = bands.compute;
  }
  if (!hit.event) return;
  hit.rect = frame.rect_of(rank.view->time_of(*hit.event), band.top, band.bottom);
}

}  // namespace

Frame Frame::for_rank(std::size_t rank) const {
  Frame shifted = *this;
  shifted.viewport.origin_ns -= landmarks->offsets_ns[rank];
  return shifted;
}

Frame Frame::for_pinned(std::span<const Row> rows) const {
  Frame top = *this;
  top.scroll_y = 0;
  top.area.bottom = std::min(area.top + height_of(pinned_rows(rows)), area.bottom);
  return top;
}

Rect Frame::rect_of(analysis::Interval time, float top, float bottom) const {
  const float left = std::min(x_of(time.start_ns), area.right - pixel);
  return {left, top, std::max(x_of(time.end_ns), left + pixel), bottom};
}

float Frame::x_at(double fraction) const {
  const double offset = std::clamp(fraction, 0.0, 1.0) * plot().width();
  return plot().left + static_cast<float>(static_cast<int>(2 * offset / pixel + 1) >> 1) * pixel;
}

Viewport default_viewport(const Landmarks& landmarks) {
  constexpr double kMargin = 1.02;
  return Viewport::showing(landmarks.work_extent, landmarks.origin_ns).zoomed(1 / kMargin, 0.5);
}

Color slice_color(EventRef event, const Frame& frame) {
  const Kind kind = frame.timeline().kind_of(event);
  const Color color = color_of(kind, frame.theme);
  return kind == Kind::kIdle ? color : mix(color, {0xFFFFFF}, frame.timeline().look_of(event).tint);
}

void add_label(std::string_view name, const Rect& rect, Color color, const Frame& frame,
               Scene& scene) {
  if (rect.width() < kNarrowestLabelled || rect.height() < font_size(Font::kSmall)) return;
  std::string label = fit_name(name, rect.width() - 2 * kLabelPadding, frame.measure);
  if (label.empty()) return;
  scene.texts.push_back(
      {rect.left + kLabelPadding, (rect.top + rect.bottom) / 2, std::move(label), color});
}

void lay_out_rows(std::span<const Row> rows, const Frame& frame, Scene& scene) {
  if (frame.plot().width() < 1) return;
  const auto visible = rows_within(rows, frame.scroll_y, frame.scroll_y + frame.area.height());
  add_backdrop(visible, frame, scene);
  for (const Row& row : visible) {
    const float top = frame.y_of(row.top);
    const Frame own = frame.for_rank(row.rank);
    if (row.kind == RowKind::kTrack) {
      add_track(row, own, scene);
    } else if (row.kind == RowKind::kHostHeading) {
      add_fold_mark(frame.area.left + 22, top + kLaneHeight / 2 - 1, row.open, frame, scene);
      add_row_name("host and annotations", 38, top, frame.theme.muted_text, frame, scene);
    } else if (!row.is_heat_line()) {
      lay_out_strip(frame.timeline().ranks[row.rank], row, own, scene);
      if (frame.medium == Medium::kWindow) {
        add_fold_mark(frame.area.left + 6, bands_of(row, frame).name_y, row.open, frame, scene);
      }
    }
  }
  lay_out_heat_map(visible, frame, scene);
  lay_out_step_lines(frame, scene);
}

std::optional<Hit> hit_test(std::span<const Row> rows, const Frame& frame, float x, float y) {
  const Frame pinned = frame.for_pinned(rows);
  const Frame& part = pinned.area.contains(x, y) ? pinned : frame;
  const float row_y = y - part.area.top + part.scroll_y;
  const auto found = rows_within(rows, row_y, row_y);
  if (!frame.area.contains(x, y) || found.empty()) return std::nullopt;
  Hit hit = {.row = found.front(), .is_on_name = !frame.plot().contains(x, y)};
  if (hit.is_on_name || hit.row.kind == RowKind::kHostHeading) return hit;

  const IndexedRank& rank = frame.timeline().ranks[hit.row.rank];
  const Frame own = part.for_rank(hit.row.rank);
  if (hit.row.kind == RowKind::kStrip) {
    hit_strip(rank, own, x, y, hit);
    return hit;
  }
  const auto& lanes = rank.tracks[hit.row.track].lanes;
  const auto depth =
      std::min(static_cast<std::size_t>((row_y - hit.row.top) / kLaneHeight), lanes.size() - 1);
  if (const auto slice = slice_near(lanes[depth], own, x)) {
    const float top = own.y_of(hit.row.lane_top(depth));
    hit.event = lanes[depth].event(*slice);
    hit.rect = slice_rect(rank.view->time_of(*hit.event), top, own);
  }
  return hit;
}

}  // namespace weft::timeline
