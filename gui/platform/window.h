#pragma once

#include "gui/options.h"
#include "gui/state/app.h"

namespace weft::gui {

/// Returns when the user closes the window, and saves the settings as they change.
/// Throws Error(kUnavailable) if there is no display.
void run_window(App& app, const Options& options);

}  // namespace weft::gui
