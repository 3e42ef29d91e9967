#include "gui/platform/renderer.h"

#include <GL/gl.h>

#include "gui/draw/fonts.h"
#include "gui/draw/imgui_compat.h"
#include "gui/panels/panels.h"
#include "weft/error.h"

namespace weft::gui {

Renderer::Renderer(float scale) {
  ImGui::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  io.ConfigInputTextCursorBlink = false;  // An idle window draws no frames.
  io.DisplayFramebufferScale = {scale, scale};
  load_fonts(scale);
  if (!ImGui_ImplOpenGL3_Init("#version 330 core")) {
    ImGui::DestroyContext();
    throw Error(ErrorCode::kUnavailable, "cannot load OpenGL 3.3. Run scripts/setup.");
  }
}

Renderer::~Renderer() {
  ImGui_ImplOpenGL3_Shutdown();
  ImGui::DestroyContext();
}

void build_frame(App& app) {
  ImGui_ImplOpenGL3_NewFrame();
  ImGui::NewFrame();
  draw_panels(app);
  ImGui::Render();
}

void submit_frame() {
  glClearColor(1, 1, 1, 1);
  glClear(GL_COLOR_BUFFER_BIT);
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
}

}  // namespace weft::gui
