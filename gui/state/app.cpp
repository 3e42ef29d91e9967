#include "gui/state/app.h"

#include "storage/model/text.h"

namespace weft::gui {

void App::open(const std::string& source) {
  dialogs.shown = Dialog::kNone;
  session.open(source);
}

void App::open_dropped(const std::vector<std::filesystem::path>& paths) {
  if (paths.empty()) return;
  const std::filesystem::path folder = paths.front().parent_path();
  if (std::ranges::any_of(paths, [&](const auto& path) { return path.parent_path() != folder; })) {
    message = {"These files are in different folders. Join them with `weft import`.", true};
    return;
  }
  open(paths.size() == 1 ? paths.front() : folder);
  if (paths.size() > 1) message = {"Several files were dropped: this is their whole folder."};
}

void App::cancel() {
  if (dialogs.shown != Dialog::kNone) return show_dialog(*this, Dialog::kNone);
  message = {};
  session.cancel();
}

void App::set_dark(bool dark) {
  settings.dark = dark;
  theme = timeline::theme_for(dark);
}

void App::poll() {
  const Jobs::Outcome ended = jobs.poll();
  if (!ended.saved_run.empty()) {
    if (dialogs.shown == Dialog::kNone || dialogs.shown == Dialog::kHelp) open(ended.saved_run);
    message = {"Saved " + model::printable(ended.saved_run)};
  } else if (!ended.failure.empty() && ended.is_benchmark && dialogs.shown == Dialog::kNone) {
    show_dialog(*this, Dialog::kBenchmark);
    dialogs.error = ended.failure;
  }
  if (!ended.failure.empty()) message = {ended.failure, true};
  session.poll();
}

}  // namespace weft::gui
