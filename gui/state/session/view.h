#pragma once

#include "gui/state/document.h"
#include "gui/state/session/row_stack.h"
#include "profiler/timeline/layout/layout.h"

namespace weft::gui {

using timeline::EventRef;
using timeline::Selection;

/// One look at a document: the time in view, the rows and the selection, and the
/// actions that change them. Fractions are of the plot's width, times are on aligned clocks, and
/// ranks are indices into run.ranks.
class View {
 public:
  explicit View(std::shared_ptr<const Document> document);

  const Document& document() const { return *document_; }
  const std::shared_ptr<const Document>& shared_document() const { return document_; }
  const timeline::Landmarks& landmarks() const { return *landmarks_; }
  const timeline::Viewport& viewport() const { return viewport_; }
  RowStack& stack() { return stack_; }
  const RowStack& stack() const { return stack_; }
  analysis::Interval span_of(EventRef event) const { return landmarks_->span_of(event); }
  /// The room for rows; call it each frame. It takes in an analysis that has ended meanwhile.
  void set_height(float height);

  void zoom(double factor, double fraction) { show(viewport_.zoomed(factor, fraction)); }
  void pan(double fraction) { show(viewport_.panned(fraction)); }
  void center_on(std::int64_t ns) { pan(viewport_.fraction_of(ns) - 0.5); }
  /// Shows exactly this, even beyond the run's ends: for keeping two views on one scale.
  void set_viewport(const timeline::Viewport& viewport) { viewport_ = viewport; }
  /// The next five are jumps, which go_back() undoes. This one shows exactly `window`.
  void zoom_to(analysis::Interval window);
  /// Shows `window` with a margin, and opens and scrolls to the first of `ranks`.
  void zoom_to(analysis::Interval window, std::span<const std::uint32_t> ranks);
  /// Shows a --window, which counts from the run's first work. An open end is the run's own.
  /// Throws Error(kInvalidArgument) if it lies outside the run.
  void zoom_to_offsets(analysis::Interval offsets);
  /// Also brings the selection's row into sight.
  void zoom_to_selection();
  void fit();
  void go_back();

  const Selection& selection() const { return selection_; }
  /// These do not move the view: follow them with reveal_selection() or zoom_to_selection().
  void select_event(EventRef event);
  void select_collective(std::uint32_t collective);
  void select_range(analysis::Interval range) { selection_ = {.range = range}; }
  void clear_selection() { selection_ = {}; }
  /// What a click does: selects the event there, or opens or folds at a row's name.
  void click(const timeline::Hit& hit);
  /// Opens and scrolls to the selection. Pans only if it is out of view, and zooms only if it is
  /// too small to see.
  void reveal_selection();
  /// Selects a segment's event, or `time` if it has none, and shows its row. Zooms to `time` unless
  /// that can be seen already.
  void show_segment(const analysis::PathSegment& segment, analysis::Interval time);
  /// Selects the next slice of the selected event's lane (1), or the one before (-1).
  void select_neighbour(int direction);
  /// Selects the far end of an arrow that leaves the selected event (1), or that reaches it (-1).
  void follow_link(int direction);

  /// Dims all but these events, and marks them on strips and on the minimap. Empty ends that.
  void highlight(std::span<const EventRef> events) { matches_ = {document_->timeline, events}; }
  const timeline::Matches& matches() const { return matches_; }

 private:
  void show(const timeline::Viewport& viewport) {
    viewport_ = viewport.kept_near(landmarks_->extent);
  }
  void take_in_analysis();
  void reveal_selected_row();
  const analysis::Collective& selected_collective() const {
    return landmarks_->collectives->matched[*selection_.collective];
  }
  std::optional<analysis::Interval> selected_span() const;

  std::shared_ptr<const Document> document_;
  const timeline::Landmarks* landmarks_;
  timeline::Viewport viewport_;
  std::vector<timeline::Viewport> before_jumps_;
  RowStack stack_;
  Selection selection_;
  timeline::Matches matches_;
};

}  // namespace weft::gui
