#include "gui/frame.h"

#include <imgui.h>

#include "gui/draw/fonts.h"
#include "gui/panels/panels.h"

namespace weft::gui {

Context::Context(float scale) : context_(ImGui::CreateContext()) {
  use();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  io.ConfigInputTextCursorBlink = false;  // An idle window draws no frames.
  io.DisplayFramebufferScale = {scale, scale};
  load_fonts(scale);
}

Context::~Context() {
  use();
  ImGui::DestroyContext();
}

void Context::use() const { ImGui::SetCurrentContext(context_); }

void build_frame(App& app) {
  ImGui::NewFrame();
  draw_panels(app);
  ImGui::Render();
}

}  // namespace weft::gui
