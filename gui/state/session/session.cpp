#include "gui/state/session/session.h"

#include "profiler/source/source.h"

namespace weft::gui {

void Session::open(std::string source, std::string ranks) {
  if (source == source_ && ranks == ranks_ && error().empty()) return;
  close();
  source_ = std::move(source);
  ranks_ = std::move(ranks);
  loader_ = start_load(source_, ranks_);
  message_ = {};
}

void Session::open_from_map(const MapChoice& choice) {
  const source::RunMap& shown = map()->map();
  MapTarget target;
  if (choice.ranks.size() == 1) target.rank = shown.numbers[choice.ranks.front()];
  if (choice.step) target.step = shown.steps[*choice.step].number;
  if (choice.finding) target.finding_kind = shown.findings[*choice.finding].kind;
  open(source_, choice.is_all ? kAllRanks : shown.with_peers(choice.ranks));
  target_ = std::move(target);
}

void Session::show_map_target() {
  const MapTarget target = std::exchange(target_, {});
  const analysis::Report* report = view_->document().report();
  if (report == nullptr || (!target.rank && target.finding_kind.empty())) return;
  // No frame has said yet how much room the rows have, and opening one fixes their heights.
  constexpr float kUsualRowsHeight = 320;
  view_->set_height(kUsualRowsHeight);
  const std::vector<model::Rank>& ranks = view_->document().run.ranks;
  const auto is_target = [&](std::uint32_t rank) { return ranks[rank].number == target.rank; };
  for (const std::size_t i : inspector_->listed_findings()) {
    const analysis::Finding& finding = report->findings[i];
    if (finding.kind == target.finding_kind &&
        (!target.rank || std::ranges::any_of(finding.ranks, is_target))) {
      return inspector_->show_finding(i);
    }
  }
  for (const timeline::StepMark& step : view_->landmarks().steps) {
    if (step.number == target.step) view_->zoom_to(step.span, {});
  }
  for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
    if (target.rank && is_target(rank)) view_->stack().reveal_rank(rank);
  }
}

void Session::close() {
  loader_.reset();
  stop_comparing();
  what_if_.reset();
  inspector_.reset();
  view_.reset();
  hang_.reset();
  map_.reset();
  ranks_.clear();
  target_ = {};
  failure_ = {};
  source_.clear();
}

void Session::cancel() {
  if (loader_) ranks_.empty() ? close() : open(source_);
  other_loader_.reset();
  if (hang_) hang_->select(nullptr);
  if (!view_) return;
  if (view()->selection().empty()) inspector().search.find(*view(), "");
  view()->clear_selection();
}

void Session::finish_loading() {
  const std::unique_ptr<Loader> loader = std::move(loader_);
  if (!loader) return;
  const std::shared_ptr<const Document>& document = loader->result();
  if (document->diagnosis) hang_.emplace(document);
  if (document->map) map_.emplace(document);
  if (document->has_timeline()) {
    inspector_.emplace(view_.emplace(document));
    what_if_.emplace(*view_);
    show_map_target();
  }
  tab = hang_ ? Tab::kHang : Tab::kFindings;
  if (std::ranges::none_of(runs_.all, [&](const auto& one) { return is_current(one); })) {
    settings_.add_recent(source_);
  }
}

void Session::finish_comparing() {
  if (other_loader_) take_other_run();
  if (what_if_) what_if_->wait();
  show_prediction();
  if (comparison_) comparison_->wait();
}

void Session::poll() {
  if (other_loader_ && other_loader_->is_done()) message_.catch_error([&] { take_other_run(); });
  if (what_if_) what_if_->update();
  show_prediction();
  if (comparison_) comparison_->update();
  if (loader_ && loader_->is_done()) failure_.catch_error([&] { finish_loading(); });
}

bool Session::is_busy() const {
  const auto is_working = [](const View& shown) {
    return shown.document().is_analysing() || shown.document().is_building_replay();
  };
  return loader_ || other_loader_ || (view_ && is_working(*view_)) ||
         (what_if_ && what_if_->is_busy()) ||
         (comparison_ &&
          (comparison_->is_busy() || is_working(comparison_->view(comparison_->other_side()))));
}

View* Session::view() {
  if (comparison_) return &comparison_->view(comparison_->focus());
  return view_ ? &*view_ : nullptr;
}

Inspector& Session::inspector() {
  return view() == &*view_ ? *inspector_ : comparison_->other_inspector();
}

std::string Session::what_if_command() const {
  std::vector<std::string> words = {"weft", "whatif",
                                    source_.starts_with('-') ? "./" + source_ : source_};
  if (what_if_) std::ranges::copy(what_if_->levers.flags(), std::back_inserter(words));
  for (const analysis::Rule& rule : rules) {
    // In the order of analysis::Work. Only a rules file can name the others.
    constexpr std::array kFlags = {"--ignore", "--compute", "--comm"};
    const auto work = static_cast<std::size_t>(rule.work);
    if (work < kFlags.size()) words.insert(words.end(), {kFlags.at(work), rule.pattern});
  }
  const bool is_stored = std::ranges::any_of(runs_.all, [&](auto& run) { return is_current(run); });
  if (is_stored && runs_.store != source::store_path(""))
    words.insert(words.end(), {"--db", runs_.store.string()});
  return shell_line(words);
}

std::span<const analysis::PathSegment> Session::lit_path(const View& shown) {
  if (&shown == view() && tab == Tab::kDetails) {
    if (const Walk* walk = inspector().why.walk()) return walk->segments;
  }
  const analysis::Report* report = shown.document().report();
  if (!lights_path || report == nullptr) return {};
  return report->path.segments;
}

void Session::ask_why(int direction) {
  Why& why = inspector().why;
  if (why.is_asked && tab == Tab::kDetails) why.step(direction);
  why.is_asked = true;
  show_tab(Tab::kDetails);
}

void Session::compare_with(const std::string& source, Side side) {
  if (!view_) return;
  stop_comparing();
  other_loader_ = start_load(source, ranks_);
  other_source_ = source;
  other_side_ = side;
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
    other_source_ = source_;
  } else if (const auto other = find_counterpart(view_->document().run.name, runs_.all)) {
    compare_with(other->name, other->is_unfused ? Side::kBefore : Side::kAfter);
  }
}

void Session::toggle_comparison() {
  if (comparison_ || other_loader_) {
    if (compares_runs()) tab = Tab::kFindings;
    stop_comparing();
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

std::unique_ptr<Loader> Session::start_load(const std::string& source,
                                            const std::string& ranks) const {
  return is_served() ? shared_->load(source, ranks) : load(source, runs_.store, rules, ranks);
}

void Session::show_prediction() {
  const std::shared_ptr<const Document> predicted = what_if_ ? what_if_->predicted() : nullptr;
  const bool is_shown = comparison_ && comparison_->is_prediction();
  if (!predicted) {
    if (is_shown) comparison_.reset();
  } else if (!is_shown) {
    other_loader_.reset();
    comparison_.reset();
    comparison_ = std::make_unique<Comparison>(*view_, Comparison::Prediction{predicted});
    if (tab == Tab::kDifferences) tab = Tab::kWhatIf;
  } else if (comparison_->view(Side::kAfter).shared_document() != predicted) {
    comparison_->replace({predicted});
  }
}

void Session::stop_comparing() {
  if (what_if_) what_if_->reset();
  other_loader_.reset();
  comparison_.reset();
}

void Session::take_other_run() {
  const std::unique_ptr<Loader> loader = std::move(other_loader_);
  if (loader->result()->map) {
    throw Error(ErrorCode::kInvalidArgument,
                other_source_ + " is large. Open a few of its ranks, and compare from there.");
  }
  if (!loader->result()->has_timeline())
    throw Error(ErrorCode::kInvalidArgument, "A hang's dumps have no timeline to compare with.");
  comparison_ = std::make_unique<Comparison>(*view_, loader->result(), other_side_);
}

}  // namespace weft::gui
