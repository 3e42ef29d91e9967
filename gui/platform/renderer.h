#pragma once

#include "gui/state/app.h"

namespace weft::gui {

/// Dear ImGui on the current OpenGL context, which must outlive it.
class Renderer {
 public:
  /// `scale` is the framebuffer's pixels to a logical one.
  explicit Renderer(float scale);
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  ~Renderer();
};

/// ImGui sizes tables and pop-ups, and moves the focus, by what the frames before held.
inline constexpr int kFramesToSettle = 4;

/// Takes input and makes the draw lists: weft's share of a frame. Both need a Renderer.
void build_frame(App& app);
/// Hands the draw lists to OpenGL.
void submit_frame();

}  // namespace weft::gui
