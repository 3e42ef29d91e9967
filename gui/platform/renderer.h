#pragma once

#include "gui/frame.h"

namespace weft::gui {

/// Dear ImGui on the current OpenGL context, which must outlive it.
class Renderer {
 public:
  /// `scale` is the framebuffer's pixels to a logical one.
  explicit Renderer(float scale);
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  ~Renderer();

 private:
  Context context_;
};

/// Hands the draw lists to OpenGL. It needs a Renderer.
void submit_frame();

}  // namespace weft::gui
