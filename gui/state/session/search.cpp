#include "gui/state/session/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "storage/model/text.h"

namespace weft::gui {
namespace {

bool holds_in_any_case(std::string_view name, std::string_view text) {
  const auto same = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  return std::search(name.begin(), name.end(), text.begin(), text.end(), same) != name.end();
}

using PlaceInTime = std::pair<std::int64_t, EventRef>;

/// Orders all events, on aligned clocks.
PlaceInTime place_of(const View& view, EventRef ref) {
  return {view.document().run.ranks[ref.rank].events.start_ns[ref.event] +
              view.landmarks().offsets_ns[ref.rank],
          ref};
}

}  // namespace

void Search::type(View& view, const std::string& text) {
  constexpr std::size_t kMostEventsForEachKey = 1'000'000;  // A search reads every event.
  typed_ = text;
  if (text.empty() || view.document().run.event_count() <= kMostEventsForEachKey) find(view, text);
}

void Search::find(View& view, const std::string& text) {
  typed_ = query_ = text;
  std::vector<bool> labels;
  for (const model::Label& label : view.document().run.labels) {
    labels.push_back(!text.empty() && model::is_slice(label.phase) &&
                     holds_in_any_case(label.name, text));
  }
  gather(view, labels);
}

void Search::find_label(View& view, model::LabelId label) {
  const model::Run& run = view.document().run;
  typed_ = query_ = view.document().timeline.labels[label].name;
  std::vector<bool> labels(run.labels.size());
  labels[label] = true;
  gather(view, labels);
  const auto is_shorter = [&](EventRef a, EventRef b) {
    return run.ranks[a.rank].events.duration_ns[a.event] <
           run.ranks[b.rank].events.duration_ns[b.event];
  };
  if (!matches_.empty())
    visit(view, *std::max_element(matches_.begin(), matches_.end(), is_shorter));
}

void Search::step(View& view, int direction) {
  if (typed_ != query_) find(view, typed_);
  if (matches_.empty()) return;
  const analysis::Interval window = view.viewport().window();
  const PlaceInTime edge = {direction > 0 ? window.start_ns - 1 : window.end_ns,
                            {analysis::kNoIndex, 0}};
  const PlaceInTime from = current_ ? place_of(view, *current_) : edge;
  const auto precedes = [&](const PlaceInTime& a, const PlaceInTime& b) {
    return direction > 0 ? a < b : b < a;
  };
  PlaceInTime first = place_of(view, matches_.front());
  std::optional<PlaceInTime> next;
  for (const EventRef match : matches_) {
    const PlaceInTime place = place_of(view, match);
    if (precedes(place, first)) first = place;
    if (precedes(from, place) && (!next || precedes(place, *next))) next = place;
  }
  visit(view, next.value_or(first).second);
}

std::string Search::status() const {
  if (typed_ != query_) return "press Enter";
  if (query_.empty()) return "";
  if (matches_.empty()) return "no match";
  const std::string count = model::format_count(std::ssize(matches_));
  if (current_) return fmt::format("{} of {}", model::format_count(earlier_matches_ + 1), count);
  return count + (matches_.size() == 1 ? " match" : " matches");
}

void Search::gather(View& view, const std::vector<bool>& labels) {
  matches_ = std::vector<EventRef>();
  current_.reset();
  const std::vector<model::Rank>& ranks = view.document().run.ranks;
  if (std::find(labels.begin(), labels.end(), true) != labels.end()) {
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      const std::vector<model::LabelId>& column = ranks[rank].events.label;
      for (model::EventId event = 0; event < column.size(); ++event) {
        if (labels[column[event]]) matches_.push_back({rank, event});
      }
    }
  }
  view.highlight(matches_);
}

void Search::visit(View& view, EventRef match) {
  const PlaceInTime place = place_of(view, match);
  current_ = match;
  earlier_matches_ = std::count_if(matches_.begin(), matches_.end(),
                                   [&](EventRef other) { return place_of(view, other) < place; });
  view.select_event(match);
  view.reveal_selection();
}

}  // namespace weft::gui
