#pragma once

#include "gui/state/app.h"

namespace weft::gui {

/// Draws into the current ImGui window.
void put_size_plot(const App& app, const SizePlot& plot, const timeline::Rect& area);

}  // namespace weft::gui
