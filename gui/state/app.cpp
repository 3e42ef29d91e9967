#include "gui/state/app.h"

#include <algorithm>

#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::gui {
namespace {

constexpr double kKeyZoom = 1.4;
constexpr double kKeyPan = 0.1;
constexpr float kKeyScroll = 60;

}  // namespace

App::App(std::filesystem::path store) : store_(std::move(store)) { refresh_runs(); }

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

void App::open(const std::string& source) {
  if (source == source_ && error_.empty()) return;
  loader_.reset();
  view_.reset();
  error_.clear();
  source_ = source;
  loader_ = std::make_unique<Loader>(source, store_, rules);
}

void App::finish_loading() {
  if (const std::unique_ptr<Loader> loader = std::move(loader_)) view_.emplace(loader->take());
}

void App::poll() {
  if (!loader_ || !loader_->ends_within(std::chrono::milliseconds(0))) return;
  try {
    finish_loading();
  } catch (const std::exception& error) {
    error_ = model::printable(error.what());
  }
}

bool App::is_current(const source::RunInfo& run) const {
  return source_ == run.name || source_ == std::to_string(run.id);
}

void App::perform(Command command) {
  if (command == Command::kRefresh) refresh_runs();
  if (command == Command::kCancel && loader_) {
    loader_.reset();
    source_.clear();
  }
  if (!view_) return;
  switch (command) {
    case Command::kZoomIn:
      return view_->zoom(kKeyZoom, zoom_anchor);
    case Command::kZoomOut:
      return view_->zoom(1 / kKeyZoom, zoom_anchor);
    case Command::kPanLeft:
      return view_->pan(-kKeyPan);
    case Command::kPanRight:
      return view_->pan(kKeyPan);
    case Command::kScrollUp:
      return view_->scroll(-kKeyScroll);
    case Command::kScrollDown:
      return view_->scroll(kKeyScroll);
    case Command::kFit:
      return view_->fit();
    case Command::kGoBack:
      return view_->go_back();
    case Command::kRefresh:
    case Command::kCancel:
      return;
  }
}

}  // namespace weft::gui
