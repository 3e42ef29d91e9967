#include "gui/state/session/inspector.h"

#include "gui/state/tables.h"
#include "storage/model/text.h"

namespace weft::gui {

std::vector<std::size_t> Inspector::listed_findings() const {
  const Document& document = view_->document();
  std::vector<std::size_t> listed;
  for (std::size_t i = 0; i < report().findings.size(); ++i) {
    const analysis::Finding& finding = report().findings[i];
    if (!finding.is_repeat && (!document.whole || document.whole->confirms(document.run, finding)))
      listed.push_back(i);
  }
  return listed;
}

void Inspector::show_finding(std::size_t index) {
  const analysis::Finding& finding = report().findings[index];
  shown_finding_ = index;
  view_->zoom_to(finding.window, {});
  if (finding.evidence.empty()) {
    if (!finding.ranks.empty()) view_->stack().reveal_host(finding.ranks.front());
    return view_->select_range(finding.window);
  }
  const auto at_fault = std::ranges::find_if(finding.evidence, [&](analysis::EvidenceEvent shown) {
    return std::ranges::count(finding.ranks, shown.rank) > 0;
  });
  const bool has_own = at_fault != finding.evidence.end();
  const analysis::EvidenceEvent shown = has_own ? *at_fault : finding.evidence.front();
  const std::uint32_t rank = has_own || finding.ranks.empty() ? shown.rank : finding.ranks.front();
  view_->select_event({shown.rank, shown.event});
  view_->stack().reveal_host(rank);
  if (rank == shown.rank) view_->stack().reveal_event({shown.rank, shown.event});
}

PathTables& Inspector::path() {
  if (!path_) path_.emplace(*view_);
  return *path_;
}

Details& Inspector::details(bool is_dragging) {
  const timeline::Landmarks* landmarks = &view_->landmarks();
  const bool is_new = view_->selection() != described_ || landmarks != described_with_;
  if (is_new || (!details_are_whole_ && !is_dragging)) {
    described_ = view_->selection();
    described_with_ = landmarks;
    details_are_whole_ = !is_dragging || !described_.range;
    details_ = describe_selection(*view_, details_are_whole_);
  }
  return details_;
}

void Inspector::show_details_row(std::size_t row) {
  view_->select_event(details_.events[row]);
  view_->reveal_selection();
}

std::optional<std::size_t> Inspector::selected_details_row() const {
  if (!described_.event) return std::nullopt;
  for (std::size_t row = 0; row < details_.events.size(); ++row) {
    if (details_.events[row].rank == described_.event->rank) return row;
  }
  return std::nullopt;
}

SortedTable& Inspector::collectives() {
  if (!collectives_) collectives_ = tabulate_collectives(view_->document());
  return *collectives_;
}

void Inspector::show_collective(std::size_t row) {
  view_->select_collective(static_cast<std::uint32_t>(row));
  view_->zoom_to_selection();
}

SortedTable& Inspector::kernels() {
  if (!kernels_) {
    kernels_ = tabulate_kernels(view_->document(), report().kernels, KernelColumns::kAll);
  }
  return *kernels_;
}

void Inspector::show_kernel(std::size_t row) {
  search.find_label(*view_, report().kernels[row].label);
}

std::optional<std::size_t> Inspector::selected_kernel() const {
  const std::optional<EventRef>& event = view_->selection().event;
  if (!event) return std::nullopt;
  const model::LabelId label = view_->document().run.ranks[event->rank].events.label[event->event];
  const std::vector<analysis::KernelTotal>& kernels = report().kernels;
  for (std::size_t row = 0; row < kernels.size(); ++row) {
    if (kernels[row].label == label) return row;
  }
  return std::nullopt;
}

const std::vector<analysis::SweepPoint>& Inspector::sweep() {
  if (sweep_) return *sweep_;
  try {
    return sweep_.emplace(analysis::read_sweep(view_->document().run));
  } catch (const Error& error) {
    sweep_error_ = model::printable(error.what());
    return sweep_.emplace();
  }
}

void Inspector::turn_plotted_step(int direction) {
  const std::size_t steps = report().steps.size();
  const std::size_t place =
      (plotted_step_.value_or(steps) + (direction > 0 ? 1 : steps)) % (steps + 1);
  plotted_step_ = place == steps ? std::nullopt : std::optional(place);
}

std::vector<timeline::TimeBar> Inspector::breakdown() const {
  std::vector<timeline::TimeBar> bars;
  for (std::uint32_t rank = 0; rank < report().ranks.size(); ++rank) {
    const analysis::RankReport& own = report().ranks[rank];
    const analysis::Breakdown* time = &own.time;
    if (plotted_step_) {
      const auto step = std::ranges::find(own.steps, report().steps[*plotted_step_].number,
                                          &analysis::StepBreakdown::number);
      if (step == own.steps.end()) continue;
      time = &step->time;
    }
    bars.push_back({view_->document().timeline.ranks[rank].name, *time, rank});
  }
  return bars;
}

}  // namespace weft::gui
