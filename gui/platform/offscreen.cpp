#include "gui/platform/offscreen.h"

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <fmt/format.h>
#include <imgui.h>

#include <array>
#include <ostream>
#include <vector>

#include "profiler/export/output_file.h"
#include "profiler/export/png.h"
#include "weft/error.h"

namespace weft::gui {
namespace {

void require_egl(bool succeeded, const char* step) {
  if (succeeded) return;
  throw Error(ErrorCode::kUnavailable,
              fmt::format("cannot draw without a window: EGL could not {} (error {:#x}). Install "
                          "libegl-mesa0 and libgl1-mesa-dri, or use `weft export`.",
                          step, eglGetError()));
}

void close_display(EGLDisplay display) {
  eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  eglTerminate(display);
}

std::shared_ptr<void> open_display(Size size) {
  EGLDisplay display =
      eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, nullptr);
  require_egl(eglInitialize(display, nullptr, nullptr) == EGL_TRUE, "start");
  std::shared_ptr<void> owner(display, close_display);

  // clang-format off
  const std::array<EGLint, 11> format = {
      EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT,
      EGL_RED_SIZE, 8, EGL_GREEN_SIZE, 8, EGL_BLUE_SIZE, 8, EGL_NONE};
  const std::array<EGLint, 5> version = {
      EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
  // clang-format on
  const std::array<EGLint, 5> extent = {EGL_WIDTH, size.width, EGL_HEIGHT, size.height, EGL_NONE};
  EGLConfig config = nullptr;
  EGLint count = 0;
  eglChooseConfig(display, format.data(), &config, 1, &count);
  require_egl(count == 1 && eglBindAPI(EGL_OPENGL_API) == EGL_TRUE, "find OpenGL");
  EGLSurface surface = eglCreatePbufferSurface(display, config, extent.data());
  require_egl(surface != EGL_NO_SURFACE, "make a surface of this size");
  EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, version.data());
  require_egl(
      context != EGL_NO_CONTEXT && eglMakeCurrent(display, surface, surface, context) == EGL_TRUE,
      "make an OpenGL 3.3 context");
  return owner;
}

/// Row by row from the top, whereas OpenGL counts from the bottom.
std::vector<std::uint32_t> read_pixels(Size size) {
  std::vector<std::uint32_t> pixels(static_cast<std::size_t>(size.width) * size.height);
  for (int y = 0; y < size.height; ++y) {
    glReadPixels(0, size.height - 1 - y, size.width, 1, GL_BGRA, GL_UNSIGNED_INT_8_8_8_8_REV,
                 &pixels[static_cast<std::size_t>(y) * size.width]);
  }
  return pixels;
}

}  // namespace

Offscreen::Offscreen(Size size, float scale)
    : size_(size.times(scale)), display_(open_display(size_)), renderer_(scale) {
  ImGui::GetIO().DisplaySize = {static_cast<float>(size.width), static_cast<float>(size.height)};
}

void Offscreen::save_png(App& app, const std::filesystem::path& output) const {
  for (int i = 0; i < kFramesToSettle; ++i) build_frame(app);
  submit_frame();
  writers::write_whole_file(output, [&](std::ostream& out) {
    writers::write_png_pixels(read_pixels(size_), size_.width, size_.height, out);
  });
}

}  // namespace weft::gui
