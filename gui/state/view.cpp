#include "gui/state/view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::gui {

using timeline::Detail;

View::View(std::shared_ptr<const Document> document)
    : document_(std::move(document)),
      landmarks_(&document_->landmarks()),
      viewport_(timeline::default_viewport(*landmarks_)) {
  rearrange();
}

analysis::Interval View::span_of(EventRef event) const {
  return timeline::aligned_span(document_->timeline, document_->landmarks(), event);
}

void View::set_height(float height) {
  take_in_analysis();
  if (height == height_) return;
  height_ = height;
  if (!is_arranged_by_user_) rearrange();
  scroll(0);
}

void View::take_in_analysis() {
  const timeline::Landmarks* latest = &document_->landmarks();
  if (latest == landmarks_) return;
  const bool shows_all = viewport_ == timeline::default_viewport(*landmarks_);
  landmarks_ = latest;
  viewport_ = shows_all ? timeline::default_viewport(*landmarks_)
                        : viewport_.counted_from(landmarks_->origin_ns);
  before_jumps_.clear();
  if (!is_arranged_by_user_) rearrange();
  if (selection_.event) select_event(*selection_.event);
}

void View::scroll(float pixels) {
  const float most = std::max(timeline::height_of(rows_) - height_, 0.0F);
  scroll_y_ = std::round(std::clamp(scroll_y_ + pixels, 0.0F, most));
}

void View::toggle(const timeline::Row& row) {
  if (row.kind == timeline::RowKind::kTrack) return;
  Detail& detail = arrangement_.details[row.rank];
  if (row.kind == timeline::RowKind::kStrip) {
    detail = row.open ? Detail::kStrip : timeline::opened(document_->timeline.ranks[row.rank]);
  } else {
    detail = row.open ? Detail::kStreams : Detail::kAll;
  }
  const bool opens_out_of_sight = row.pinned && !row.open;
  const std::size_t rank = row.rank;  // `row` may be one of rows_.
  restack();
  if (opens_out_of_sight) reveal_rank(rank);
}

void View::open_all() {
  const auto& ranks = document_->timeline.ranks;
  std::transform(ranks.begin(), ranks.end(), arrangement_.details.begin(), timeline::opened);
  restack();
}

void View::fold_all() {
  std::fill(arrangement_.details.begin(), arrangement_.details.end(), Detail::kStrip);
  arrangement_.folded_height = 0;
  restack();
  arrangement_.folded_height = timeline::fitting_strip_height(arrangement_.details.size(),
                                                              height_ - timeline::height_of(rows_));
  restack();
}

bool View::is_pinned(const timeline::Row& row) const {
  return std::count(arrangement_.pinned.begin(), arrangement_.pinned.end(), row.key()) > 0;
}

void View::toggle_pin(const timeline::Row& row) {
  if (row.kind == timeline::RowKind::kHostHeading) return;
  if (std::erase(arrangement_.pinned, row.key()) == 0) arrangement_.pinned.push_back(row.key());
  restack();
}

void View::hide(const timeline::Row& row) {
  if (row.kind == timeline::RowKind::kHostHeading) return;
  const timeline::RowKey key = row.key();
  std::erase_if(arrangement_.pinned, [&](const timeline::RowKey& pinned) {
    return pinned == key || (!key.track && pinned.rank == key.rank);
  });
  arrangement_.hidden.push_back(key);
  restack();
}

void View::show_hidden() {
  arrangement_.hidden.clear();
  restack();
}

void View::zoom(double factor, double fraction) { show(viewport_.zoomed(factor, fraction)); }

void View::pan(double fraction) { show(viewport_.panned(fraction)); }

void View::center_on(std::int64_t ns) { pan(viewport_.fraction_of(ns) - 0.5); }

void View::zoom_to(analysis::Interval window) {
  before_jumps_.push_back(viewport_);
  show(timeline::Viewport::showing(window, viewport_.origin_ns));
}

void View::zoom_to(analysis::Interval window, std::span<const std::uint32_t> ranks) {
  take_in_analysis();
  const std::int64_t margin_ns = window.length_ns() / 8;
  zoom_to({window.start_ns - margin_ns, window.end_ns + margin_ns});
  if (!ranks.empty()) reveal_rank(ranks.front());
}

void View::zoom_to_offsets(analysis::Interval offsets) {
  take_in_analysis();
  const std::int64_t origin_ns = landmarks_->origin_ns;
  const analysis::Interval all = {landmarks_->extent.start_ns - origin_ns,
                                  landmarks_->extent.end_ns - origin_ns};
  if (!all.touches(offsets)) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("--window: {} has no event in that time. Its last event ends at {}.",
                    model::printable(document_->run.name), model::format_duration(all.end_ns)));
  }
  const analysis::Interval shown = offsets.clipped_to(all);
  zoom_to({origin_ns + shown.start_ns, origin_ns + shown.end_ns});
}

void View::fit() {
  before_jumps_.push_back(viewport_);
  viewport_ = timeline::default_viewport(*landmarks_);
}

void View::go_back() {
  if (before_jumps_.empty()) return;
  viewport_ = before_jumps_.back();
  before_jumps_.pop_back();
}

void View::show(const timeline::Viewport& viewport) {
  viewport_ = viewport.kept_near(landmarks_->extent);
}

void View::rearrange() {
  arrangement_ = timeline::default_arrangement(document_->timeline, *landmarks_, height_,
                                               timeline::Medium::kWindow);
  restack();
  is_arranged_by_user_ = false;
}

void View::restack() {
  is_arranged_by_user_ = true;
  rows_ = timeline::stack_rows(document_->timeline, arrangement_, timeline::Medium::kWindow);
  scroll(0);
}

}  // namespace weft::gui
