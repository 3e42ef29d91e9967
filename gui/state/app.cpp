#include "gui/state/app.h"

#include <algorithm>

#include "profiler/source/own_files.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::gui {
namespace {

constexpr double kKeyZoom = 1.4;
constexpr double kKeyPan = 0.1;
constexpr float kKeyScroll = 60;

}  // namespace

App::App(std::filesystem::path store) : store_(std::move(store)) {
  weft_program = source::weft_program();
  refresh_runs();
}

void App::refresh_runs() {
  runs_.clear();
  store_error_.clear();
  try {
    runs_ = source::list(store_);
    std::reverse(runs_.begin(), runs_.end());
  } catch (const Error& error) {
    store_error_ = model::printable(error.what());
  }
}

void App::close() {
  loader_.reset();
  stop_comparing();
  inspector_.reset();
  view_.reset();
  error_.clear();
  source_.clear();
}

void App::open(const std::string& source) {
  dialog_ = Dialog::kNone;
  if (source == source_ && error_.empty()) return;
  auto loader = std::make_unique<Loader>(source, store_, rules);
  std::string name = source;  // It may live in what close() destroys.
  close();
  source_ = std::move(name);
  loader_ = std::move(loader);
  message_ = {};
}

void App::open_dropped(const std::vector<std::filesystem::path>& paths) {
  if (paths.empty()) return;
  const std::filesystem::path folder = paths.front().parent_path();
  if (std::any_of(paths.begin(), paths.end(),
                  [&](const auto& path) { return path.parent_path() != folder; })) {
    message_ = {"These files are in different folders. Join them with `weft import`.", true};
    return;
  }
  open(paths.size() == 1 ? paths.front() : folder);
  if (paths.size() > 1) message_ = {"Several files were dropped: this is their whole folder."};
}

void App::finish_loading() {
  const std::unique_ptr<Loader> loader = std::move(loader_);
  if (!loader) return;
  inspector_.emplace(view_.emplace(loader->take()));
  tab_ = Tab::kFindings;
  if (std::none_of(runs_.begin(), runs_.end(), [&](const auto& run) { return is_current(run); })) {
    settings.add_recent(source_);
  }
}

void App::poll() {
  poll_job();
  poll_chore();
  poll_comparison();
  if (!loader_ || !loader_->ends_within(std::chrono::milliseconds(0))) return;
  try {
    finish_loading();
  } catch (const std::exception& error) {
    error_ = model::printable(error.what());
  }
}

bool App::is_busy() const {
  if (other_loader_ || (comparison_ && comparison_->is_busy())) return true;
  return loader_ || job_ || chore_.valid() || (view_ && view_->document().is_analysing());
}

bool App::is_current(const source::RunInfo& run) const {
  return source_ == run.name || source_ == std::to_string(run.id);
}

bool App::offers(Tab tab) const {
  return view_ && (tab != Tab::kDifferences || tab == tab_ || comparison_ || other_loader_);
}

void App::show_tab(Tab tab) {
  tab_ = tab;
  settings.dock_open = true;
}

void App::use(Settings remembered) {
  settings = std::move(remembered);
  theme = settings.dark ? timeline::kDarkTheme : timeline::kLightTheme;
}

void App::cancel() {
  if (dialog_ != Dialog::kNone) return show_dialog(Dialog::kNone);
  message_ = {};
  if (loader_) close();
  other_loader_.reset();
  if (!view_) return;
  if (view()->selection().empty()) inspector().search.find(*view(), "");
  view()->clear_selection();
}

void App::perform(Command command) {
  if (command == Command::kCancel) return cancel();
  if (dialog_ != Dialog::kNone) {
    if (command == Command::kConfirm) confirm();
    if (command == Command::kHelp && dialog_ == Dialog::kHelp) cancel();
    return;
  }
  switch (command) {
    case Command::kOpen:
      return show_dialog(Dialog::kOpen);
    case Command::kBenchmark:
      return show_dialog(Dialog::kBenchmark);
    case Command::kHelp:
      return show_dialog(Dialog::kHelp);
    case Command::kRefresh:
      return refresh_runs();
    case Command::kToggleRuns:
      settings.runs_open = !settings.runs_open;
      return;
    case Command::kToggleDock:
      settings.dock_open = !settings.dock_open;
      return;
    case Command::kToggleTheme:
      settings.dark = !settings.dark;
      return use(settings);
    default:
      if (view_) perform_in_view(command);
  }
}

void App::perform_in_view(Command command) {
  switch (command) {
    case Command::kZoomIn:
      return view()->zoom(kKeyZoom, zoom_anchor);
    case Command::kZoomOut:
      return view()->zoom(1 / kKeyZoom, zoom_anchor);
    case Command::kPanLeft:
      return view()->pan(-kKeyPan);
    case Command::kPanRight:
      return view()->pan(kKeyPan);
    case Command::kScrollUp:
      return view()->scroll(-kKeyScroll);
    case Command::kScrollDown:
      return view()->scroll(kKeyScroll);
    case Command::kFit:
      return view()->fit();
    case Command::kGoBack:
      return view()->go_back();
    case Command::kZoomToSelection:
      return view()->zoom_to_selection();
    case Command::kPreviousSlice:
      return view()->select_neighbour(-1);
    case Command::kNextSlice:
      return view()->select_neighbour(1);
    case Command::kFollowBack:
      return view()->follow_link(-1);
    case Command::kFollowForward:
      return view()->follow_link(1);
    case Command::kOpenAllRanks:
      return view()->open_all();
    case Command::kFoldAllRanks:
      return view()->fold_all();
    case Command::kSearch:
      inspector().search.wants_keyboard = true;
      return;
    case Command::kConfirm:
    case Command::kNextMatch:
      return inspector().search.step(*view(), 1);
    case Command::kPreviousMatch:
      return inspector().search.step(*view(), -1);
    case Command::kCompare:
      return toggle_comparison();
    case Command::kExport:
      return show_dialog(Dialog::kExport);
    case Command::kNextTab: {
      const auto next = static_cast<Tab>((static_cast<std::size_t>(tab_) + 1) % kTabNames.size());
      return show_tab(offers(next) ? next : Tab::kFindings);
    }
    default:
      return;
  }
}

}  // namespace weft::gui
