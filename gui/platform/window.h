#pragma once

#include "gui/options.h"
#include "gui/state/app.h"

namespace weft::gui {

/// Returns when the user closes the window. Throws Error(kUnavailable) if there is no display.
void run_window(App& app, Size size);

}  // namespace weft::gui
