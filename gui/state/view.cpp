#include "gui/state/view.h"

#include <algorithm>
#include <cmath>

namespace weft::gui {

View::View(std::shared_ptr<const Document> document)
    : document_(std::move(document)), viewport_(timeline::default_viewport(document_->timeline)) {}

void View::set_height(float height) {
  height_ = height;
  if (details_.empty()) {
    details_ = timeline::default_details(document_->timeline, height, timeline::Medium::kWindow);
    restack();
  }
  scroll(0);
}

void View::scroll(float pixels) {
  const float most = std::max(timeline::height_of(rows_) - height_, 0.0F);
  scroll_y_ = std::round(std::clamp(scroll_y_ + pixels, 0.0F, most));
}

void View::toggle(const timeline::Row& row) {
  using timeline::Detail;
  if (row.kind == timeline::RowKind::kTrack) return;
  if (row.kind == timeline::RowKind::kStrip) {
    details_[row.rank] =
        row.open ? Detail::kStrip : timeline::opened(document_->timeline.ranks[row.rank]);
  } else {
    details_[row.rank] = row.open ? Detail::kStreams : Detail::kAll;
  }
  restack();
}

void View::zoom(double factor, double fraction) { show(viewport_.zoomed(factor, fraction)); }

void View::pan(double fraction) { show(viewport_.panned(fraction)); }

void View::zoom_to(analysis::Interval window) {
  before_jumps_.push_back(viewport_);
  show(timeline::Viewport::showing(window, viewport_.origin_ns));
}

void View::fit() {
  before_jumps_.push_back(viewport_);
  viewport_ = timeline::default_viewport(document_->timeline);
}

void View::go_back() {
  if (before_jumps_.empty()) return;
  viewport_ = before_jumps_.back();
  before_jumps_.pop_back();
}

void View::show(const timeline::Viewport& viewport) {
  viewport_ = viewport.kept_near(document_->timeline.extent);
}

void View::restack() {
  rows_ = timeline::stack_rows(document_->timeline, details_, timeline::Medium::kWindow);
  scroll(0);
}

}  // namespace weft::gui
