#include "gui/state/app.h"
#include "storage/model/text.h"

// The part of App that compares runs and ties the dock to the timeline.
namespace weft::gui {

View* App::view() {
  if (comparison_) return &comparison_->view(comparison_->focus());
  return view_ ? &*view_ : nullptr;
}

Inspector& App::inspector() {
  Inspector* other = comparison_ ? comparison_->inspector(comparison_->focus()) : nullptr;
  return other != nullptr ? *other : *inspector_;
}

void App::notice_selection(const View& view) {
  const Selection& selection = view.selection();
  const bool is_in_table = (tab_ == Tab::kCollectives && selection.collective) ||
                           (tab_ == Tab::kKernels && selection.event);
  if (!selection.empty() && !is_in_table) tab_ = Tab::kDetails;
}

std::vector<SizePlot> App::size_plots() {
  std::vector<NamedSweep> sweeps = {{view_->document().run.name, inspector_->sweep()}};
  for (const Side side : {Side::kBefore, Side::kAfter}) {
    Inspector* other = comparison_ ? comparison_->inspector(side) : nullptr;
    if (other == nullptr || other->sweep().empty() || other->sweep() == sweeps[0].points) continue;
    sweeps.push_back({comparison_->name(side), other->sweep()});
  }
  std::vector<SizePlot> plots = {plot_bandwidth(sweeps), plot_speedup(sweeps)};
  const analysis::Report* report = view()->document().report();
  if (report != nullptr && inspector().sweep().empty()) {
    plots.push_back(plot_traced_bandwidth(*report->collectives));
  }
  std::erase_if(plots, [](const SizePlot& plot) { return plot.curves.empty(); });
  return plots;
}

void App::compare_with(const std::string& source, Side side) {
  if (!view_) return;
  other_loader_ = std::make_unique<Loader>(source, store_, rules);
  other_side_ = side;
  comparison_.reset();
  show_tab(Tab::kDifferences);
}

bool App::can_compare_forms() const {
  return view_ && (!pair_forms(view_->document()).empty() ||
                   find_counterpart(view_->document().run.name, runs_));
}

void App::compare_forms() {
  if (!can_compare_forms()) return;
  stop_comparing();
  show_tab(Tab::kDifferences);
  if (!pair_forms(view_->document()).empty()) {
    comparison_ = std::make_unique<Comparison>(*view_);
  } else if (const auto other = find_counterpart(view_->document().run.name, runs_)) {
    compare_with(other->name, other->is_unfused ? Side::kBefore : Side::kAfter);
  }
}

void App::toggle_comparison() {
  if (comparison_ || other_loader_) {
    stop_comparing();
    tab_ = Tab::kFindings;
    return;
  }
  show_tab(Tab::kDifferences);  // It lists the runs to choose from.
  compare_forms();
}

void App::stop_comparing() {
  other_loader_.reset();
  comparison_.reset();
}

void App::take_other_run() {
  const std::unique_ptr<Loader> loader = std::move(other_loader_);
  comparison_ = std::make_unique<Comparison>(*view_, loader->take(), other_side_);
}

void App::finish_comparing() {
  if (other_loader_) take_other_run();
  if (comparison_) comparison_->wait();
}

void App::poll_comparison() {
  try {
    if (other_loader_ && other_loader_->ends_within(std::chrono::milliseconds(0))) take_other_run();
  } catch (const std::exception& error) {
    message_ = {model::printable(error.what()), true};
  }
  if (comparison_) comparison_->update();
}

}  // namespace weft::gui
