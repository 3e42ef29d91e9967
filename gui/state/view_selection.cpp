// The actions of a View that select, and that bring a selection into sight.

#include <algorithm>

#include "gui/state/view.h"
#include "profiler/timeline/links.h"

namespace weft::gui {

void View::select_event(EventRef event) {
  take_in_analysis();
  const timeline::Timeline& lanes = document_->timeline;
  selection_ = {.event = event,
                .collective = timeline::collective_of(lanes, *landmarks_, event),
                .links = timeline::find_links(lanes, event)};
}

void View::select_collective(std::uint32_t collective) {
  take_in_analysis();
  const analysis::Collectives* all = landmarks_->collectives;
  if (all == nullptr || collective >= all->matched.size()) return;
  selection_ = {.collective = collective,
                .links = timeline::find_links(document_->timeline, *all, all->matched[collective])};
}

void View::select_range(analysis::Interval range) { selection_ = {.range = range}; }

void View::click(const timeline::Hit& hit) {
  if (hit.is_on_name || hit.row.kind == timeline::RowKind::kHostHeading) return toggle(hit.row);
  if (!hit.event) return clear_selection();
  select_event({static_cast<std::uint32_t>(hit.row.rank), *hit.event});
}

void View::highlight(std::span<const EventRef> events) {
  matches_ = timeline::Matches(document_->timeline, events);
}

void View::select_neighbour(int direction) {
  if (!selection_.event) return;
  const EventRef event = *selection_.event;
  const timeline::RankLanes& rank = document_->timeline.ranks[event.rank];
  const auto place = rank.locate(event.event);
  if (!place) return;
  const timeline::Lane& lane = rank.tracks[place->track].lanes[place->depth];
  if (direction < 0 ? place->slice == 0 : place->slice + 1 == lane.size()) return;
  select_event({event.rank, lane.event(direction < 0 ? place->slice - 1 : place->slice + 1)});
  reveal_selection();
}

void View::follow_link(int direction) {
  for (const timeline::Link& link : selection_.links) {
    if ((direction < 0 ? link.to : link.from) != selection_.event) continue;
    select_event(direction < 0 ? link.from : link.to);
    return reveal_selection();
  }
}

std::optional<analysis::Interval> View::selected_span() const {
  if (selection_.event) return span_of(*selection_.event);
  if (selection_.collective) return landmarks_->collectives->matched[*selection_.collective].time;
  return selection_.range;
}

void View::zoom_to_selection() {
  auto span = selected_span();
  if (!span) return;
  if (selection_.range) return zoom_to(*span);
  if (selection_.collective) span = landmarks_->collectives->matched[*selection_.collective].time;
  zoom_to(*span, {});
  reveal_selected_row();
}

void View::reveal_selection() {
  constexpr double kLeastSeenShare = 0.004;
  constexpr double kZoomedShare = 0.05;
  const auto span = selected_span();
  if (!span) return;
  const double share = static_cast<double>(span->length_ns()) / viewport_.span_ns;
  const bool is_too_small = share > 0 && share < kLeastSeenShare;
  if (is_too_small || !span->touches(viewport_.window())) {
    before_jumps_.push_back(viewport_);
    if (is_too_small) viewport_ = viewport_.zoomed(kZoomedShare / share, 0.5);
    center_on(span->start_ns + span->length_ns() / 2);
  }
  reveal_selected_row();
}

/// A collective is best seen with all its ranks, so none is opened for it.
void View::reveal_selected_row() {
  if (selection_.event) return reveal_event(*selection_.event);
  if (!selection_.collective) return;
  const analysis::Collective& collective = landmarks_->collectives->matched[*selection_.collective];
  scroll_to_rank(collective.last_rank_index.value_or(collective.calls.front().rank_index));
}

void View::reveal_rank(std::size_t rank) {
  std::erase(arrangement_.hidden, timeline::RowKey{rank});
  timeline::Detail& detail = arrangement_.details[rank];
  detail = std::max(detail, timeline::opened(document_->timeline.ranks[rank]));
  restack();
  scroll_to_rank(rank);
}

void View::reveal_event(EventRef event) {
  const timeline::RankLanes& rank = document_->timeline.ranks[event.rank];
  const auto place = rank.locate(event.event);
  if (!place) return scroll_to_rank(event.rank);
  const timeline::RowKey key = {event.rank, place->track};
  std::erase(arrangement_.hidden, timeline::RowKey{event.rank});
  std::erase(arrangement_.hidden, key);
  const bool is_host = rank.tracks[place->track].kind == timeline::Kind::kHost;
  timeline::Detail& detail = arrangement_.details[event.rank];
  detail = std::max(detail, is_host ? timeline::Detail::kAll : timeline::Detail::kStreams);
  restack();
  for (const timeline::Row& row : rows_) {
    if (row.kind != timeline::RowKind::kTrack || row.key() != key) continue;
    if (row.pinned) return;
    const float top = row.top + static_cast<float>(place->depth) * timeline::kLaneHeight;
    return scroll_to(top, top + timeline::kLaneHeight);
  }
}

void View::scroll_to_rank(std::size_t rank) {
  const auto is_own = [&](const timeline::Row& row) { return row.rank == rank && !row.pinned; };
  const auto first = std::find_if(rows_.begin(), rows_.end(), is_own);
  if (first == rows_.end()) return;
  scroll_to(first->top, std::find_if(rows_.rbegin(), rows_.rend(), is_own)->bottom);
}

/// By as little as it takes. The top wins if both do not fit.
void View::scroll_to(float top, float bottom) {
  scroll(std::max(bottom - height_ - scroll_y_, 0.0F));
  scroll(std::min(top - timeline::height_of(timeline::pinned_rows(rows_)) - scroll_y_, 0.0F));
}

}  // namespace weft::gui
