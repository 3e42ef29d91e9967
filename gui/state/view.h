#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "gui/state/document.h"
#include "profiler/timeline/layout.h"

namespace weft::gui {

using timeline::EventRef;
using timeline::Selection;

/// One look at a document: the time in view, the open rows, the scroll and the selection, and the
/// actions that change them. Fractions are of the plot's width, times are on aligned clocks, and
/// ranks are indices into run.ranks.
class View {
 public:
  explicit View(std::shared_ptr<const Document> document);

  const Document& document() const { return *document_; }
  const std::shared_ptr<const Document>& shared_document() const { return document_; }
  const timeline::Landmarks& landmarks() const { return *landmarks_; }
  const timeline::Viewport& viewport() const { return viewport_; }
  /// Pinned rows come first, and do not scroll.
  const std::vector<timeline::Row>& rows() const { return rows_; }
  float scroll_y() const { return scroll_y_; }
  analysis::Interval span_of(EventRef event) const;

  /// The room for rows; call it each frame. Until the user arranges the rows, it also chooses
  /// which ranks are open. It takes in an analysis that has ended since the last call.
  void set_height(float height);
  void scroll(float pixels);
  /// Opens or folds what a strip or a heading holds.
  void toggle(const timeline::Row& row);
  void open_all();
  void fold_all();
  /// Keeps a strip or a track at the top, or lets it go again.
  void toggle_pin(const timeline::Row& row);
  bool is_pinned(const timeline::Row& row) const;
  /// Hides a track, or a strip with all its rank's tracks.
  void hide(const timeline::Row& row);
  std::size_t hidden_count() const { return arrangement_.hidden.size(); }
  void show_hidden();

  void zoom(double factor, double fraction);
  void pan(double fraction);
  void center_on(std::int64_t ns);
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
  void select_range(analysis::Interval range);
  void clear_selection() { selection_ = {}; }
  /// What a click does: selects the event there, or opens or folds at a row's name.
  void click(const timeline::Hit& hit);
  /// Opens and scrolls to the selection. Pans only if it is out of view, and zooms only if it is
  /// too small to see.
  void reveal_selection();
  /// Selects the next slice of the selected event's lane (1), or the one before (-1).
  void select_neighbour(int direction);
  /// Selects the far end of an arrow that leaves the selected event (1), or that reaches it (-1).
  void follow_link(int direction);

  /// Dims all but these events, and marks them on strips and on the minimap. Empty ends that.
  void highlight(std::span<const EventRef> events);
  const timeline::Matches& matches() const { return matches_; }

 private:
  void show(const timeline::Viewport& viewport);
  void restack();
  void rearrange();
  void take_in_analysis();
  void reveal_rank(std::size_t rank);
  void reveal_event(EventRef event);
  void reveal_selected_row();
  void scroll_to_rank(std::size_t rank);
  void scroll_to(float top, float bottom);
  std::optional<analysis::Interval> selected_span() const;

  std::shared_ptr<const Document> document_;
  const timeline::Landmarks* landmarks_;
  timeline::Viewport viewport_;
  std::vector<timeline::Viewport> before_jumps_;
  timeline::Arrangement arrangement_;
  bool is_arranged_by_user_ = false;
  std::vector<timeline::Row> rows_;
  float height_ = 0;
  float scroll_y_ = 0;
  Selection selection_;
  timeline::Matches matches_;
};

}  // namespace weft::gui
