#pragma once

#include <optional>

#include "profiler/timeline/layout/rows.h"
#include "profiler/timeline/selection.h"
#include "profiler/timeline/viewport.h"

/// From a timeline and a view of it to boxes and texts. The cost follows the visible rows times
/// the pixels across, not the number of events.
namespace weft::timeline {

inline constexpr float kGutterWidth = 226;
/// A wider slice gives up a pixel, which parts it from one that follows at once.
inline constexpr float kWidestWithoutGap = 4;

/// Where and how rows are shown.
struct Frame {
  Rect area;  ///< Names and figures take the first kGutterWidth of it, and the plot the rest.
  Viewport viewport;
  float scroll_y = 0;
  float pixel = 1;  ///< The width of a physical pixel.
  Theme theme = kLightTheme;
  Medium medium = Medium::kWindow;
  MeasureText measure;
  const Landmarks* landmarks = nullptr;  ///< Must be set.
  const Matches* matches = nullptr;
  std::span<const analysis::PathSegment> path{};  ///< What lay_out_path() lights.

  const Timeline& timeline() const { return *landmarks->timeline; }
  /// The same frame, for a rank's own times.
  Frame for_rank(std::size_t rank) const;
  /// The part at the top that pinned rows take.
  Frame for_pinned(std::span<const Row> rows) const;

  Rect plot() const { return {area.left + kGutterWidth, area.top, area.right, area.bottom}; }
  double fraction_at(float x) const { return (x - plot().left) / plot().width(); }
  /// On a physical pixel's edge, within the plot.
  float x_at(double fraction) const;
  float x_of(std::int64_t ns) const { return x_at(viewport.fraction_of(ns)); }
  /// At least a pixel wide.
  Rect rect_of(analysis::Interval time, float top, float bottom) const;
  float y_of(float row_y) const { return area.top + row_y - scroll_y; }
};

/// The view that a run opens with: all its work, timed from the start of that.
Viewport default_viewport(const Landmarks& landmarks);

Color slice_color(EventRef event, const Frame& frame);
/// Adds `name` inside `rect`, if enough of it fits.
void add_label(std::string_view name, const Rect& rect, Color color, const Frame& frame,
               Scene& scene);

/// Rows at the edges of frame.area reach beyond it, so clip to it.
void lay_out_rows(std::span<const Row> rows, const Frame& frame, Scene& scene);

struct Hit {
  Row row;
  std::optional<model::EventId> event;  ///< Of row.rank.
  Rect rect;                            ///< The event's.
  bool is_on_name = false;              ///< Left of the plot.
};

/// What is at a point. A slice a few pixels away counts, so that thin ones can be reached. On
/// a strip it is the work there: compute in the upper half, and communication first elsewhere.
std::optional<Hit> hit_test(std::span<const Row> rows, const Frame& frame, float x, float y);

}  // namespace weft::timeline
