#pragma once

#include "gui/input_queue.h"

struct GLFWwindow;

namespace weft::gui {

struct WindowInput {
  float pointer_scale;  ///< The window's coordinates to a logical pixel.
  InputQueue queue;
};

/// Records the window's events in `input`, which must stay in place.
void listen_to(GLFWwindow* window, WindowInput& input);

}  // namespace weft::gui
