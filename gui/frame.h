#pragma once

#include "gui/state/app.h"

struct ImGuiContext;

namespace weft::gui {

/// A Dear ImGui with weft's fonts. ImGui's calls go to the one that was made or used last.
class Context {
 public:
  /// `scale` is the picture's pixels to a logical one.
  explicit Context(float scale);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  void use() const;

 private:
  ImGuiContext* context_;
};

/// ImGui sizes tables and pop-ups, and moves the focus, by what the frames before held.
inline constexpr int kFramesToSettle = 4;

/// Takes input and makes the draw lists: weft's share of a frame. It needs a Context.
void build_frame(App& app);

}  // namespace weft::gui
