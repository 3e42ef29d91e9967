#pragma once

#include "profiler/timeline/layout/rows.h"

namespace weft::gui {

/// The rows of a view: which are open, pinned or hidden, and how far they are scrolled.
class RowStack {
 public:
  explicit RowStack(const timeline::Landmarks& landmarks) { fit(landmarks, 0); }

  /// Pinned rows come first, and do not scroll.
  const std::vector<timeline::Row>& rows() const { return rows_; }
  float height() const { return height_; }
  float scroll_y() const { return scroll_y_; }

  /// `height` is the room for rows. Until the user arranges them, this chooses the open ranks.
  void fit(const timeline::Landmarks& landmarks, float height);
  void scroll(float pixels);
  /// Opens or folds what a strip or a heading holds.
  void toggle(timeline::Row row);
  void open_all();
  void fold_all();
  /// Keeps a strip or a track at the top, or lets it go again.
  void toggle_pin(timeline::RowKey key);
  bool is_pinned(timeline::RowKey key) const {
    return std::ranges::count(arrangement_.pinned, key) > 0;
  }
  /// Hides a track, or a strip with all its rank's tracks.
  void hide(timeline::RowKey key);
  std::size_t hidden_count() const { return arrangement_.hidden.size(); }
  void show_hidden();

  const timeline::Arrangement& arrangement() const { return arrangement_; }
  bool is_arranged_by_user() const { return is_arranged_by_user_; }
  /// Takes over how another run with the same ranks has them. Its tracks may be others.
  void arrange_like(const timeline::Arrangement& other);

  /// The first three also open and unhide what they scroll to.
  void reveal_rank(std::size_t rank);
  void reveal_host(std::size_t rank);
  void reveal_event(timeline::EventRef event);
  void scroll_to_rank(std::size_t rank);

 private:
  const timeline::IndexedRank& rank_at(std::size_t rank) const {
    return landmarks_->timeline->ranks[rank];
  }
  void open_at_least(std::size_t rank, timeline::Detail detail);
  void restack();
  void scroll_to(float top, float bottom);

  const timeline::Landmarks* landmarks_ = nullptr;
  timeline::Arrangement arrangement_;
  bool is_arranged_by_user_ = false;
  std::vector<timeline::Row> rows_;
  float height_ = 0;
  float scroll_y_ = 0;
};

}  // namespace weft::gui
