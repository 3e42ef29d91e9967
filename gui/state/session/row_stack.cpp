#include "gui/state/session/row_stack.h"

#include <cmath>

namespace weft::gui {

using timeline::Detail;

void RowStack::fit(const timeline::Landmarks& landmarks, float height) {
  if (&landmarks == landmarks_ && height == height_) return;
  landmarks_ = &landmarks;
  height_ = height;
  if (is_arranged_by_user_) return scroll(0);
  arrangement_ = default_arrangement(landmarks, height, timeline::Medium::kWindow);
  restack();
  is_arranged_by_user_ = false;
}

void RowStack::scroll(float pixels) {
  const float most = std::max(height_of(rows_) - height_, 0.0F);
  scroll_y_ = std::round(std::clamp(scroll_y_ + pixels, 0.0F, most));
}

void RowStack::toggle(timeline::Row row) {
  if (row.kind == timeline::RowKind::kTrack) return;
  Detail& detail = arrangement_.details[row.rank];
  if (row.kind == timeline::RowKind::kStrip) {
    detail = row.open ? Detail::kStrip : opened(rank_at(row.rank));
  } else {
    detail = row.open ? Detail::kStreams : Detail::kAll;
  }
  restack();
  if (row.pinned && !row.open) reveal_rank(row.rank);  // It has opened out of sight.
}

void RowStack::open_all() {
  std::ranges::transform(landmarks_->timeline->ranks, arrangement_.details.begin(),
                         timeline::opened);
  restack();
}

void RowStack::fold_all() {
  std::ranges::fill(arrangement_.details, Detail::kStrip);
  arrangement_.folded_height = 0;
  restack();
  arrangement_.folded_height =
      timeline::fitting_strip_height(arrangement_.details.size(), height_ - height_of(rows_));
  restack();
}

void RowStack::toggle_pin(timeline::RowKey key) {
  if (std::erase(arrangement_.pinned, key) == 0) arrangement_.pinned.push_back(key);
  restack();
}

void RowStack::hide(timeline::RowKey key) {
  std::erase_if(arrangement_.pinned, [&](const timeline::RowKey& pinned) {
    return pinned == key || (!key.track && pinned.rank == key.rank);
  });
  arrangement_.hidden.push_back(key);
  restack();
}

void RowStack::show_hidden() {
  arrangement_.hidden.clear();
  restack();
}

void RowStack::arrange_like(const timeline::Arrangement& other) {
  arrangement_ = other;
  for (auto* keys : {&arrangement_.pinned, &arrangement_.hidden}) {
    std::erase_if(*keys, [](const timeline::RowKey& key) { return key.track.has_value(); });
  }
  restack();
}

void RowStack::reveal_rank(std::size_t rank) {
  open_at_least(rank, opened(rank_at(rank)));
  scroll_to_rank(rank);
}

void RowStack::reveal_host(std::size_t rank) {
  open_at_least(rank, Detail::kAll);
  scroll_to_rank(rank);
}

void RowStack::reveal_event(timeline::EventRef event) {
  const auto place = rank_at(event.rank).locate(event.event);
  if (!place) return scroll_to_rank(event.rank);
  const timeline::RowKey key = {event.rank, place->track};
  std::erase(arrangement_.hidden, key);
  const bool is_host = rank_at(event.rank).tracks[place->track].kind == timeline::Kind::kHost;
  open_at_least(event.rank, is_host ? Detail::kAll : Detail::kStreams);
  for (const timeline::Row& row : rows_) {
    if (row.kind != timeline::RowKind::kTrack || row.key() != key) continue;
    if (!row.pinned) scroll_to(row.lane_top(place->depth), row.lane_top(place->depth + 1));
    return;
  }
}

void RowStack::scroll_to_rank(std::size_t rank) {
  const auto is_own = [&](const timeline::Row& row) { return row.rank == rank && !row.pinned; };
  const auto first = std::ranges::find_if(rows_, is_own);
  if (first == rows_.end()) return;
  scroll_to(first->top, std::find_if(rows_.rbegin(), rows_.rend(), is_own)->bottom);
}

void RowStack::open_at_least(std::size_t rank, Detail detail) {
  std::erase(arrangement_.hidden, timeline::RowKey{rank});
  arrangement_.details[rank] = std::max(arrangement_.details[rank], detail);
  restack();
}

void RowStack::restack() {
  is_arranged_by_user_ = true;
  rows_ = stack_rows(*landmarks_->timeline, arrangement_, timeline::Medium::kWindow);
  scroll(0);
}

/// By as little as it takes. The top wins if both do not fit.
void RowStack::scroll_to(float top, float bottom) {
  scroll(std::max(bottom - height_ - scroll_y_, 0.0F));
  scroll(std::min(top - height_of(pinned_rows(rows_)) - scroll_y_, 0.0F));
}

}  // namespace weft::gui
