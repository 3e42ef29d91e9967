#include "gui/state/causes/why.h"

namespace weft::gui {
namespace {

/// Of a collective, the call that waited longest.
std::optional<EventRef> event_to_explain(const View& view) {
  const Selection& selection = view.selection();
  if (selection.event || !selection.collective) return selection.event;
  const analysis::Collectives& all = *view.landmarks().collectives;
  const analysis::CallRef first = std::ranges::max(all.matched[*selection.collective].calls, {},
                                                   [&](auto ref) { return all.call(ref).wait_ns; });
  return EventRef{first.rank_index, all.call(first).events.front()};
}

SortedTable tabulate_walk(const timeline::Timeline& timeline, std::vector<WalkLine> lines) {
  using enum tables::Unit;
  tables::Table table;
  const auto rows = tables::rows_of(table, std::move(lines));
  rows.add({"edge", kWord, "What made the line above wait for this one"},
           [](const WalkLine& line) { return line.edge ? edge_text(*line.edge) : "unknown"; });
  rows.add({"known", kId, "Observed in the trace, or inferred from timing and from PyTorch's ways"},
           &WalkLine::is_observed);
  rows.spell([](const WalkLine& line) {
    return std::string(!line.edge ? "-" : line.is_observed ? "observed" : "inferred");
  });
  rows.add({"rank", kId, "Where it ran"},
           [run = timeline.run](auto& line) { return run->ranks[line.longest.rank].number; });
  rows.add({"time_ns", kNs, "How long it took, up to the line above"},
           [](const WalkLine& line) { return line.time.length_ns(); });
  rows.add({"what", kPhrase, "A run along one stream or thread is one line"}, &WalkLine::text);
  return SortedTable(table);
}

}  // namespace

const Walk* Why::walk() {
  if (!is_asked) return nullptr;
  if (from_ && view_->selection() == known_) return &walk_;
  from_.reset();
  const std::optional<EventRef> event = event_to_explain(*view_);
  const Replay* replay = event ? view_->document().replay() : nullptr;
  if (!event || replay == nullptr) return nullptr;
  from_ = event;
  known_ = view_->selection();
  walk_ = walk_back(view_->document(), *replay, *event);
  table_ = tabulate_walk(view_->document().timeline, walk_.lines);
  shown_line_.reset();
  return &walk_;
}

void Why::show_line(std::size_t line) {
  shown_line_ = line;
  view_->show_segment(walk_.lines[line].longest, walk_.lines[line].time);
  known_ = view_->selection();
}

void Why::step(int direction) {
  if (walk() == nullptr) return;
  if (direction < 0) {
    if (shown_line_ > 0U) return show_line(*shown_line_ - 1);
    shown_line_.reset();
    view_->select_event(from_.value());
    known_ = view_->selection();
    return view_->reveal_selection();
  }
  if (shown_line_ && *shown_line_ + 1 == walk_.lines.size()) {
    if (view_->selection().event) from_.reset();
    walk();
  }
  const std::size_t next = shown_line_ ? *shown_line_ + 1 : 0;
  if (next < walk_.lines.size()) show_line(next);
}

}  // namespace weft::gui
