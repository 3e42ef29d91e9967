#include "gui/state/session/session.h"

namespace weft::gui {

void Session::open(std::string source) {
  if (source == source_ && error().empty()) return;
  close();
  source_ = std::move(source);
  loader_ = load(source_, runs_.store, rules);
  message_ = {};
}

void Session::close() {
  loader_.reset();
  stop_comparing();
  inspector_.reset();
  view_.reset();
  failure_ = {};
  source_.clear();
}

void Session::cancel() {
  if (loader_) close();
  other_loader_.reset();
  if (!view_) return;
  if (view()->selection().empty()) inspector().search.find(*view(), "");
  view()->clear_selection();
}

void Session::finish_loading() {
  const std::unique_ptr<Loader> loader = std::move(loader_);
  if (!loader) return;
  inspector_.emplace(view_.emplace(loader->result()));
  tab = Tab::kFindings;
  if (std::ranges::none_of(runs_.all, [&](const auto& run) { return is_current(run); })) {
    settings_.add_recent(source_);
  }
}

void Session::finish_comparing() {
  if (other_loader_) take_other_run();
  if (comparison_) comparison_->wait();
}

void Session::poll() {
  if (other_loader_ && other_loader_->is_done()) message_.catch_error([&] { take_other_run(); });
  if (comparison_) comparison_->update();
  if (loader_ && loader_->is_done()) failure_.catch_error([&] { finish_loading(); });
}

bool Session::is_busy() const {
  return loader_ || other_loader_ || (comparison_ && comparison_->is_busy()) ||
         (view_ && view_->document().is_analysing());
}

View* Session::view() {
  if (comparison_) return &comparison_->view(comparison_->focus());
  return view_ ? &*view_ : nullptr;
}

Inspector& Session::inspector() {
  return view() == &*view_ ? *inspector_ : comparison_->other_inspector();
}

void Session::compare_with(const std::string& source, Side side) {
  if (!view_) return;
  other_loader_ = load(source, runs_.store, rules);
  other_side_ = side;
  comparison_.reset();
  show_tab(Tab::kDifferences);
}

bool Session::can_compare_forms() const {
  return view_ && (!pair_forms(view_->document()).empty() ||
                   find_counterpart(view_->document().run.name, runs_.all));
}

void Session::compare_forms() {
  if (!can_compare_forms()) return;
  stop_comparing();
  show_tab(Tab::kDifferences);
  if (!pair_forms(view_->document()).empty()) {
    comparison_ = std::make_unique<Comparison>(*view_);
  } else if (const auto other = find_counterpart(view_->document().run.name, runs_.all)) {
    compare_with(other->name, other->is_unfused ? Side::kBefore : Side::kAfter);
  }
}

void Session::toggle_comparison() {
  if (comparison_ || other_loader_) {
    stop_comparing();
    tab = Tab::kFindings;
    return;
  }
  show_tab(Tab::kDifferences);  // It lists the runs to choose from.
  compare_forms();
}

void Session::show_tab(Tab page) {
  tab = page;
  settings_.dock_open = true;
}

std::vector<timeline::SizePlot> Session::size_plots() {
  std::vector<timeline::NamedSweep> sweeps = {{view_->document().run.name, inspector_->sweep()}};
  if (comparison_) {
    const auto& other = comparison_->other_inspector().sweep();
    if (!other.empty() && other != inspector_->sweep())
      sweeps.push_back({comparison_->name(comparison_->other_side()), other});
  }
  std::vector plots = {plot_sweeps(sweeps, tables::Unit::kGbps),
                       plot_sweeps(sweeps, tables::Unit::kFactor)};
  const analysis::Report* report = view()->document().report();
  if (report != nullptr && inspector().sweep().empty()) {
    plots.push_back(timeline::plot_traced_bandwidth(*report->collectives));
  }
  std::erase_if(plots, [](const timeline::SizePlot& plot) { return plot.curves.empty(); });
  return plots;
}

void Session::stop_comparing() {
  other_loader_.reset();
  comparison_.reset();
}

void Session::take_other_run() {
  const std::unique_ptr<Loader> loader = std::move(other_loader_);
  comparison_ = std::make_unique<Comparison>(*view_, loader->result(), other_side_);
}

}  // namespace weft::gui
