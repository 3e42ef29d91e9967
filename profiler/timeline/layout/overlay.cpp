#include "profiler/timeline/layout/overlay.h"

#include <algorithm>
#include <cmath>

#include "profiler/timeline/layout/strip.h"
#include "storage/model/text.h"

namespace weft::timeline {
namespace {

constexpr std::uint8_t kDimmingAlpha = 150;
constexpr float kLabelledHeight = 14;

float middle_y_of(const Rect& rect) { return (rect.top + rect.bottom) / 2; }

class Overlay {
 public:
  Overlay(std::span<const Row> rows, const Frame& frame, Scene& scene)
      : timeline_(frame.timeline()),
        rows_(rows),
        frame_(frame),
        landmarks_(*frame.landmarks),
        window_(frame.viewport.window()),
        scene_(scene) {}

  void add_range(analysis::Interval range) {
    if (!range.touches(window_)) return;
    const Rect rect = frame_.rect_of(range, frame_.area.top, frame_.area.bottom);
    scene_.boxes.push_back({rect, {frame_.theme.text.rgb, 36}});
    add_line(range.start_ns);
    add_line(range.end_ns);
  }

  void add_collective(const analysis::Collective& collective) {
    if (!collective.time.touches(window_)) return;
    if (frame_.path.empty()) {  // A path has faded the rest already, and stays lit.
      scene_.boxes.push_back({frame_.plot(), {frame_.theme.background.rgb, kDimmingAlpha}});
    }
    is_dimmed_ = true;
    if (collective.late_ns > 0) add_line(last_arrival_ns(collective));
    for (const analysis::CallRef ref : collective.calls) add_call(ref, collective);
  }

  /// Beside the late rank's start, on the side where the others wait.
  void add_lateness(const analysis::Collective& collective) {
    if (!collective.last_rank_index || collective.late_ns == 0) return;
    const std::uint32_t rank = *collective.last_rank_index;
    const Row* strip = find_row(rank, RowKind::kStrip, 0);
    const double fraction = frame_.viewport.fraction_of(last_arrival_ns(collective));
    if (strip == nullptr || fraction < 0 || fraction > 1) return;
    const std::string text =
        timeline_.ranks[rank].name + " is last, by " + model::format_duration(collective.late_ns);
    const float width = frame_.measure(text, Font::kSmall) + 2 * kBadgePadding + 3;
    const float x = frame_.x_at(fraction);
    const bool fits_left = x - width >= frame_.plot().left;
    const StripBands bands = bands_of(*strip, frame_);
    add_badge(text, std::round(fits_left ? x - width : x + 3),
              std::round(middle_y_of(fits_left ? bands.communication : bands.compute)), frame_,
              scene_);
  }

  void add_links(const std::vector<Link>& links) {
    std::vector<EventRef> ends;
    for (const Link& link : links) {
      ends.insert(ends.end(), {link.from, link.to});
      add_arrow(link);
    }
    std::sort(ends.begin(), ends.end());
    ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
    for (const EventRef end : ends) {
      const auto band = is_dimmed_ && timeline_.kind_of(end) != Kind::kCommunication ? lane_of(end)
                                                                                     : std::nullopt;
      if (band)
        add_part(landmarks_.span_of(end), *band, slice_color(end, frame_),
                 timeline_.look_of(end).name);
    }
  }

  void add_event(EventRef event) {
    if (!landmarks_.span_of(event).touches(window_)) return;
    const auto band = band_of(event);
    if (!band) return;
    const Rect rect = frame_.rect_of(landmarks_.span_of(event), band->top, band->bottom);
    // A path may have faded it. A collective's calls have been drawn again already.
    if (!frame_.path.empty() && !is_dimmed_ && lane_of(event)) {
      add_part(landmarks_.span_of(event), *band, slice_color(event, frame_),
               timeline_.look_of(event).name);
    }
    add_outline({rect.left - 2, rect.top - 2, rect.right + 2, rect.bottom + 2}, 2,
                frame_.theme.text, scene_);
  }

 private:
  /// Of a rank's own rows and their pinned copies, the last among rows_.
  const Row* find_row(std::size_t rank, RowKind kind, std::size_t track) const {
    const auto found = std::find_if(rows_.rbegin(), rows_.rend(), [&](const Row& row) {
      return row.rank == rank && row.kind == kind &&
             (kind != RowKind::kTrack || row.track == track);
    });
    return found == rows_.rend() ? nullptr : &*found;
  }

  std::optional<Rect> lane_of(EventRef event) const {
    const auto place = timeline_.ranks[event.rank].locate(event.event);
    const Row* row = place ? find_row(event.rank, RowKind::kTrack, place->track) : nullptr;
    if (!place || row == nullptr) return std::nullopt;
    const float top = frame_.y_of(row->lane_top(place->depth));
    if (place->depth < row->first_lane || top >= frame_.y_of(row->bottom)) return std::nullopt;
    return Rect{0, top + 1, 0, top + kLaneHeight - 1};
  }

  /// The heading or the strip that an event is folded into.
  std::optional<Rect> folded_band_of(EventRef event) const {
    const Row* heading = find_row(event.rank, RowKind::kHostHeading, 0);
    if (heading != nullptr && timeline_.kind_of(event) == Kind::kHost) {
      return Rect{0, frame_.y_of(heading->top) + 6, 0, frame_.y_of(heading->bottom) - 6};
    }
    const Row* strip = find_row(event.rank, RowKind::kStrip, 0);
    if (strip == nullptr) return std::nullopt;
    StripBands bands = bands_of(*strip, frame_);
    if (!strip->is_heat_line()) {
      Rect& lower = bands.communication;
      lower.top = std::min(lower.top, lower.bottom - kLabelledHeight);
    }
    return timeline_.kind_of(event) == Kind::kCommunication ? bands.communication : bands.compute;
  }

  std::optional<Rect> band_of(EventRef event) const {
    const auto band = lane_of(event);
    return band ? band : folded_band_of(event);
  }

  void add_line(std::int64_t ns) {
    if (ns < window_.start_ns || ns > window_.end_ns) return;
    scene_.boxes.push_back(
        {frame_.rect_of({ns, ns}, frame_.area.top, frame_.area.bottom), frame_.theme.text});
  }

  void add_part(analysis::Interval time, const Rect& band, Color color, std::string_view label) {
    if (time.length_ns() == 0 || !time.touches(window_)) return;
    const Rect rect = frame_.rect_of(time, band.top, band.bottom);
    scene_.boxes.push_back({rect, color});
    if (band.height() > kLaneHeight - 3 && rect.width() > kWidestWithoutGap) {
      scene_.boxes.push_back({{rect.right - frame_.pixel, rect.top, rect.right, rect.bottom},
                              frame_.theme.background});
    }
    add_label(label, rect, text_color_on(color), frame_, scene_);
  }

  /// The length is left out before the word is cut.
  void add_timed_part(analysis::Interval time, const Rect& band, Color color, std::string word) {
    const std::string whole = word + " " + model::format_duration(time.length_ns());
    const float room = frame_.rect_of(time, 0, 0).width() - 8;
    if (frame_.measure(word, Font::kSmall) > room) word.clear();
    add_part(time, band, color, frame_.measure(whole, Font::kSmall) <= room ? whole : word);
  }

  void add_call(analysis::CallRef ref, const analysis::Collective& collective) {
    const analysis::Call& call = landmarks_.collectives->call(ref);
    const std::int64_t joined_ns = last_arrival_ns(collective);
    const Color waiting = frame_.theme.waiting;
    for (const model::EventId id : call.events) {
      const EventRef event = {ref.rank_index, id};
      const analysis::Interval time = landmarks_.span_of(event);
      if (!time.touches(window_)) continue;
      const analysis::Interval wait = time.clipped_to({time.start_ns, joined_ns});
      const analysis::Interval transfer = {wait.end_ns, time.end_ns};
      if (const auto band = folded_band_of(event)) {
        // The events of one call may overlap on a strip, and so would their labels.
        const bool is_alone = call.events.size() == 1;
        if (is_alone && call.wait_ns) {
          add_timed_part(wait, *band, waiting, "waiting");
          add_timed_part(transfer, *band, kCommunicationColor, "transfer");
        } else {
          add_part(wait, *band, waiting, "");
          add_part(transfer, *band, kCommunicationColor, is_alone ? op_name(call.op) : "");
        }
      }
      if (const auto band = lane_of(event)) {
        add_timed_part(wait, *band, waiting, "waiting");
        add_part(transfer, *band, kCommunicationColor, timeline_.look_of(event).name);
      }
    }
  }

  /// From the middle of one to the start of the other, and never backwards if it can help it.
  void add_arrow(const Link& link) {
    const auto from = band_of(link.from);
    const auto to = band_of(link.to);
    const std::int64_t to_ns = landmarks_.span_of(link.to).start_ns;
    const analysis::Interval source = landmarks_.span_of(link.from);
    const std::int64_t from_ns =
        std::clamp(to_ns, source.start_ns, source.start_ns + source.length_ns() / 2);
    const analysis::Interval reach = {std::min(from_ns, to_ns), std::max(from_ns, to_ns)};
    if (!from || !to || !reach.touches(window_)) return;
    scene_.arrows.push_back({frame_.x_of(from_ns), middle_y_of(*from), frame_.x_of(to_ns),
                             middle_y_of(*to), frame_.theme.text});
  }

  const Timeline& timeline_;
  std::span<const Row> rows_;
  const Frame& frame_;
  const Landmarks& landmarks_;
  analysis::Interval window_;
  Scene& scene_;
  bool is_dimmed_ = false;
};

}  // namespace

void add_outline(const Rect& rect, float thickness, Color color, Scene& scene) {
  const auto [left, top, right, bottom] = rect;
  for (const Rect& side :
       {Rect{left, top, right, top + thickness}, Rect{left, bottom - thickness, right, bottom},
        Rect{left, top, left + thickness, bottom}, Rect{right - thickness, top, right, bottom}}) {
    scene.boxes.push_back({side, color});
  }
}

void lay_out_selection(std::span<const Row> rows, const Selection& selection, const Frame& frame,
                       Scene& scene) {
  if (frame.plot().width() < 1) return;
  Overlay overlay(rows, frame, scene);
  const analysis::Collective* collective =
      selection.collective ? &frame.landmarks->collectives->matched[*selection.collective]
                           : nullptr;
  if (selection.range) overlay.add_range(*selection.range);
  if (collective != nullptr) overlay.add_collective(*collective);
  overlay.add_links(selection.links);
  if (selection.event) overlay.add_event(*selection.event);
  if (collective != nullptr) overlay.add_lateness(*collective);
}

void lay_out_range_length(analysis::Interval range, const Frame& frame, Scene& scene) {
  if (!range.touches(frame.viewport.window())) return;
  const std::string text = model::format_duration(range.length_ns());
  const float y = frame.area.top - 12;
  const Rect rect = frame.rect_of(range, y - 1, y + 1);
  const float width = frame.measure(text, Font::kSmall) + 2 * kBadgePadding;
  const float left = std::min((rect.left + rect.right - width) / 2, frame.area.right - width);
  // It takes the place of the ticks' labels, and of those that it would cut.
  std::erase_if(scene.texts, [&](const Text& label) {
    const float half = frame.measure(label.text, label.font) / 2 + 2;
    return label.middle_y == y && label.align == Align::kCenter &&
           label.x + half > std::min(rect.left, left) &&
           label.x - half < std::max(rect.right, left + width);
  });
  scene.boxes.push_back({rect, frame.theme.text});
  add_badge(text, std::round(left), y, frame, scene);
}

}  // namespace weft::timeline
