#pragma once

#include "gui/state/places.h"

namespace weft::gui {

/// What the window shows, as one line of JSON, for --state-file. `frames` counts those drawn.
std::string snapshot(App& app, const Places& places, std::int64_t frames);

}  // namespace weft::gui
