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
  facts.emplace_back("kind", timeline::kind_name(rank.kinds[event]));
  if (!label.category.empty()) facts.emplace_back("category", model::printable(label.category));
  facts.emplace_back("on", rank.name + ", " + rank.tracks[row.track].name);
  facts.emplace_back("start", model::format_duration(span.start_ns - view.viewport().origin_ns));
  facts.emplace_back("duration",
                     model::format_duration(span.length_ns()) +
                         (label.phase == model::Phase::kUnfinishedSlice ? ", unfinished" : ""));
  if (rank.kinds[event] == timeline::Kind::kCommunication) {
    facts.emplace_back("exposed", model::format_duration(rank.exposed.covered_ns(span)));
  }
  return hover;
}

Hover describe_rank(const timeline::RankLanes& rank, analysis::Interval window) {
  const analysis::RankFigures figures = rank.overlap_in(window);
  return {rank.name + ", in view",
          {{"compute", model::format_duration(figures.compute_ns)},
           {"communication", timeline::describe_overlap(figures)},
           {"exposed", model::format_duration(figures.exposed_comm_ns())},
           {"measured on", analysis::basis_name(rank.basis)}}};
}

}  // namespace

std::optional<Hover> describe(const View& view, const timeline::Hit& hit) {
  if (hit.event) return describe_event(view, hit.row, *hit.event);
  if (hit.row.kind != timeline::RowKind::kStrip) return std::nullopt;
  return describe_rank(view.document().timeline.ranks[hit.row.rank], view.viewport().window());
}

}  // namespace weft::gui
