#include "gui/state/hover.h"

#include "profiler/timeline/strip.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

Hover describe_event(const View& view, const timeline::Row& row, model::EventId event) {
  const timeline::Timeline& lanes = view.document().timeline;
  const timeline::RankLanes& rank = lanes.ranks[row.rank];
  const model::LabelId label_id = rank.source->events.label[event];
  const model::Label& label = view.document().run.labels[label_id];
  const analysis::Interval span = analysis::interval_of(rank.source->events, event);

  Hover hover = {lanes.labels[label_id].name};
  auto& facts = hover.facts;
  facts.emplace_back("kind", timeline::kind_name(rank.kind_of(event)));
  if (!label.category.empty()) facts.emplace_back("category", model::printable(label.category));
  const auto place = rank.locate(event);
  facts.emplace_back("on", place ? rank.name + ", " + rank.tracks[place->track].name : rank.name);
  facts.emplace_back("start",
                     model::format_duration(view.landmarks().aligned(row.rank, span).start_ns -
                                            view.viewport().origin_ns));
  facts.emplace_back("duration",
                     model::format_duration(span.length_ns()) +
                         (label.phase == model::Phase::kUnfinishedSlice ? ", unfinished" : ""));
  if (rank.kind_of(event) == timeline::Kind::kCommunication) {
    facts.emplace_back("exposed", model::format_duration(rank.exposed.covered_ns(span)));
  }
  if (rank.kind_of(event) == timeline::Kind::kCommunication && view.landmarks().has_waiting) {
    const std::int64_t waiting_ns = view.landmarks().waiting[row.rank].covered_ns(span);
    if (waiting_ns > 0) facts.emplace_back("rank waiting", model::format_duration(waiting_ns));
  }
  return hover;
}

std::string describe_clock(const analysis::RankCalls& rank) {
  if (!rank.clock_error_ns) return "as recorded; nothing ties it to the others";
  std::string moved = rank.clock_offset_ns == 0
                          ? "as recorded"
                          : "moved by " + model::format_duration(rank.clock_offset_ns);
  if (*rank.clock_error_ns == 0) return moved;
  return moved + ", good to " + model::format_duration(*rank.clock_error_ns);
}

Hover describe_rank(const View& view, std::size_t index) {
  const timeline::RankLanes& rank = view.document().timeline.ranks[index];
  const timeline::Landmarks& landmarks = view.landmarks();
  const analysis::Interval window = landmarks.on_own_clock(index, view.viewport().window());
  const analysis::RankFigures figures = rank.overlap_in(window);
  Hover hover = {rank.name + ", in view",
                 {{"compute", model::format_duration(figures.compute_ns)},
                  {"communication", timeline::describe_overlap(figures)},
                  {"exposed", model::format_duration(figures.exposed_comm_ns())}}};
  if (landmarks.has_waiting) {
    hover.facts.emplace_back("waiting",
                             model::format_duration(landmarks.waiting[index].covered_ns(window)));
  }
  hover.facts.emplace_back("measured on", analysis::basis_name(rank.view->basis));
  if (landmarks.collectives != nullptr && landmarks.offsets_ns.size() > 1) {
    hover.facts.emplace_back("clock", describe_clock(landmarks.collectives->ranks[index]));
  }
  return hover;
}

}  // namespace

std::optional<Hover> describe(const View& view, const timeline::Hit& hit) {
  if (hit.event) return describe_event(view, hit.row, *hit.event);
  if (hit.row.kind != timeline::RowKind::kStrip) return std::nullopt;
  return describe_rank(view, hit.row.rank);
}

}  // namespace weft::gui
