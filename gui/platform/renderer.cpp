#include "gui/platform/renderer.h"

#include <GL/gl.h>
#include <imgui.h>
// conda-forge's package has no backends folder.
#if __has_include(<backends/imgui_impl_opengl3.h>)
#include <backends/imgui_impl_opengl3.h>
#else
#include <imgui_impl_opengl3.h>
#endif

#include "weft/error.h"

namespace weft::gui {

Renderer::Renderer(float scale) : context_(scale) {
  if (!ImGui_ImplOpenGL3_Init("#version 330 core")) {
    throw Error(ErrorCode::kUnavailable, "cannot load OpenGL 3.3. Run scripts/setup.");
  }
  ImGui_ImplOpenGL3_NewFrame();  // It only makes the shaders and the fonts' texture.
}

Renderer::~Renderer() { ImGui_ImplOpenGL3_Shutdown(); }

void submit_frame() {
  glClearColor(1, 1, 1, 1);
  glClear(GL_COLOR_BUFFER_BIT);
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
}

}  // namespace weft::gui
