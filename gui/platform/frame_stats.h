#pragma once

#include <string>

#include "gui/state/app.h"

namespace weft::gui {

/// Zooms in, pans and zooms out through the open run, and returns one line of JSON. A frame's time
/// is that of build_frame(), which leaves out the graphics driver. Needs a Renderer.
std::string measure_frames(App& app, double open_ms);

}  // namespace weft::gui
