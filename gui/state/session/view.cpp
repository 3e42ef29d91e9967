#include "gui/state/session/view.h"

#include <fmt/format.h>

#include "storage/model/text.h"

namespace weft::gui {

View::View(std::shared_ptr<const Document> document)
    : document_(std::move(document)),
      landmarks_(&document_->landmarks()),
      viewport_(default_viewport(*landmarks_)),
      stack_(*landmarks_) {}

void View::set_height(float height) {
  take_in_analysis();
  stack_.fit(*landmarks_, height);
}

void View::take_in_analysis() {
  const timeline::Landmarks* latest = &document_->landmarks();
  if (latest == landmarks_) return;
  const bool shows_all = viewport_ == default_viewport(*landmarks_);
  landmarks_ = latest;
  viewport_ = shows_all ? default_viewport(*latest) : viewport_.counted_from(latest->origin_ns);
  before_jumps_.clear();
  stack_.fit(*latest, stack_.height());
  if (selection_.event) select_event(*selection_.event);
}

void View::zoom_to(analysis::Interval window) {
  before_jumps_.push_back(viewport_);
  show(timeline::Viewport::showing(window, viewport_.origin_ns));
}

void View::zoom_to(analysis::Interval window, std::span<const std::uint32_t> ranks) {
  take_in_analysis();
  const std::int64_t margin_ns = window.length_ns() / 8;
  zoom_to({window.start_ns - margin_ns, window.end_ns + margin_ns});
  if (!ranks.empty()) stack_.reveal_rank(ranks.front());
}

void View::zoom_to_offsets(analysis::Interval offsets) {
  take_in_analysis();
  const std::int64_t origin_ns = landmarks_->origin_ns;
  const analysis::Interval all = landmarks_->extent.moved_by(-origin_ns);
  if (!all.touches(offsets)) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("--window: {} has no event in that time. Its last event ends at {}.",
                    model::printable(document_->run.name), model::format_duration(all.end_ns)));
  }
  zoom_to(offsets.clipped_to(all).moved_by(origin_ns));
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

void View::select_event(EventRef event) {
  take_in_analysis();
  selection_ = timeline::select_event(*landmarks_, event);
}

void View::select_collective(std::uint32_t collective) {
  take_in_analysis();
  const analysis::Collectives* all = landmarks_->collectives;
  if (all == nullptr || collective >= all->matched.size()) return;
  selection_ = timeline::select_collective(*landmarks_, collective);
}

void View::click(const timeline::Hit& hit) {
  if (hit.is_on_name || hit.row.kind == timeline::RowKind::kHostHeading)
    return stack_.toggle(hit.row);
  if (!hit.event) return clear_selection();
  select_event({static_cast<std::uint32_t>(hit.row.rank), *hit.event});
}

void View::select_neighbour(int direction) {
  if (!selection_.event) return;
  const EventRef event = *selection_.event;
  const timeline::IndexedRank& rank = document_->timeline.ranks[event.rank];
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
  if (selection_.collective) return selected_collective().time;
  return selection_.range;
}

void View::zoom_to_selection() {
  auto span = selected_span();
  if (!span) return;
  if (selection_.range) return zoom_to(*span);
  if (selection_.collective) span = selected_collective().time;
  zoom_to(*span, {});
  reveal_selected_row();
}

void View::reveal_selection() {
  constexpr double kLeastSeenShare = 0.004;  // About four pixels.
  constexpr double kZoomedShare = 0.05;      // Wide enough for a label.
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

void View::show_segment(const analysis::PathSegment& segment, analysis::Interval time) {
  constexpr double kLeastShare = 0.01;  // About ten pixels.
  if (segment.event == analysis::kNoEvent) {
    select_range(time);
    stack_.reveal_host(segment.rank);
  } else {
    select_event({segment.rank, segment.event});
    reveal_selected_row();
    if (time.length_ns() == 0) time = span_of({segment.rank, segment.event});
  }
  if (time.clipped_to(viewport_.window()) != time ||
      static_cast<double>(time.length_ns()) < kLeastShare * viewport_.span_ns) {
    // With as much again on either side, for where the path comes from and goes to.
    zoom_to({time.start_ns - time.length_ns(), time.end_ns + time.length_ns()});
  }
}

/// A collective is best seen with all its ranks, so none is opened for it.
void View::reveal_selected_row() {
  if (selection_.event) return stack_.reveal_event(*selection_.event);
  if (!selection_.collective) return;
  const analysis::Collective& collective = selected_collective();
  stack_.scroll_to_rank(collective.last_rank_index.value_or(collective.calls.front().rank_index));
}

}  // namespace weft::gui
