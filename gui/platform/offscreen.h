#pragma once

#include <filesystem>
#include <memory>

#include "gui/platform/renderer.h"
#include "gui/state/settings.h"

namespace weft::gui {

/// Stands in for the window, through surfaceless EGL. It needs no display and no GPU.
class Offscreen {
 public:
  Offscreen(Size size, float scale);

  /// Draws the App and saves it, whole or not at all.
  void save_png(App& app, const std::filesystem::path& output) const;

 private:
  Size size_;                      // In pixels.
  std::shared_ptr<void> display_;  // Before the renderer, which needs its context.
  Renderer renderer_;
};

}  // namespace weft::gui
