#pragma once

#include "gui/state/dialogs/dialogs.h"
#include "gui/state/jobs.h"

namespace weft::gui {

/// Everything that the window shows, and the few actions that reach across its parts. It needs no
/// window, and stays in place, since its parts refer to each other.
struct App {
  /// With `shared`, which must outlive it, it is for a served page.
  explicit App(std::filesystem::path store, SharedRuns* shared = nullptr)
      : runs(std::move(store)),
        session(runs, settings, message, shared),
        jobs(runs, message, is_served()) {}

  /// Then it starts no program, writes no file, and reads only the runs that SharedRuns allows.
  bool is_served() const { return session.is_served(); }

  View* view() { return session.view(); }
  /// Closes any dialog, and starts to load in place of whatever else is open or loading.
  void open(const std::string& source);
  /// Opens what was dropped on the window: one trace, or the folder that several files share.
  void open_dropped(const std::vector<std::filesystem::path>& paths);
  /// Ends the innermost of: a dialog, a load, the selection, the search.
  void cancel();
  void set_dark(bool dark);

  /// Takes in whatever has ended in the background. Call it for each frame while is_busy().
  void poll();
  bool is_busy() const { return session.is_busy() || jobs.is_busy(); }

  Settings settings;
  timeline::Theme theme = timeline::kLightTheme;
  double zoom_anchor = 0.5;  ///< Where in the plot the keys zoom: at the pointer, if it is there.
  Message message;
  RunList runs;
  Session session;
  Jobs jobs;
  Dialogs dialogs;
};

}  // namespace weft::gui
