#include "gui/platform/window.h"

#include <GLFW/glfw3.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <utility>

#include "gui/draw/imgui_compat.h"
#include "gui/platform/renderer.h"
#include "gui/platform/window_input.h"
#include "gui/state/snapshot.h"
#include "profiler/export/output_file.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::gui {
namespace {

constexpr double kProgressPeriodS = 0.1;
constexpr double kJobPeriodS = 0.5;  // Drawing takes time from the benchmark that is being timed.

[[noreturn]] void refuse_window(const char* problem) {
  const char* reason = nullptr;
  glfwGetError(&reason);
  throw Error(ErrorCode::kUnavailable,
              fmt::format("{} ({}). Look from a browser with `weft view SOURCE --serve`, or "
                          "save a picture with `weft view SOURCE --screenshot FILE.png`.",
                          problem, reason != nullptr ? reason : "no reason given"));
}

/// It is hidden, since its size depends on its scale.
GLFWwindow* create_window() {
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
  glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
  glfwWindowHint(GLFW_VISIBLE, GLFW_FALSE);
  GLFWwindow* window =
      glfwCreateWindow(kSmallestSize.width, kSmallestSize.height, "weft", nullptr, nullptr);
  if (window == nullptr) refuse_window("cannot open a window with OpenGL 3.3");
  glfwMakeContextCurrent(window);
  glfwSwapInterval(1);
  return window;
}

float display_scale(GLFWwindow* window) {
  float scale = 1;
  glfwGetWindowContentScale(window, &scale, nullptr);
  return std::clamp(std::round(scale * 4) / 4, 1.0F, 4.0F);
}

/// X11 measures windows in pixels, and Wayland in logical pixels.
float pixels_per_window_unit(GLFWwindow* window) {
  int pixels = 1;
  int units = 1;
  glfwGetFramebufferSize(window, &pixels, nullptr);
  glfwGetWindowSize(window, &units, nullptr);
  return static_cast<float>(std::max(pixels, 1)) / static_cast<float>(std::max(units, 1));
}

void show_window(GLFWwindow* window, Size size, float units_per_logical_pixel) {
  size = size.times(units_per_logical_pixel);
  if (GLFWmonitor* monitor = glfwGetPrimaryMonitor()) {
    Size room;
    glfwGetMonitorWorkarea(monitor, nullptr, nullptr, &room.width, &room.height);
    if (room.width > 0)
      size = {std::min(size.width, room.width), std::min(size.height, room.height)};
  }
  const Size least = kSmallestSize.times(units_per_logical_pixel);
  glfwSetWindowSizeLimits(window, least.width, least.height, GLFW_DONT_CARE, GLFW_DONT_CARE);
  glfwSetWindowSize(window, size.width, size.height);
  glfwShowWindow(window);
}

/// Keeps the title, the cursor, the settings file and the state file in step with the App.
class DesktopSync {
 public:
  DesktopSync(const App& app, GLFWwindow* window, std::filesystem::path state_file)
      : window_(window), state_file_(std::move(state_file)), saved_(app.settings) {
    cursors_[ImGuiMouseCursor_TextInput] = glfwCreateStandardCursor(GLFW_IBEAM_CURSOR);
    cursors_[ImGuiMouseCursor_ResizeEW] = glfwCreateStandardCursor(GLFW_HRESIZE_CURSOR);
    cursors_[ImGuiMouseCursor_ResizeNS] = glfwCreateStandardCursor(GLFW_VRESIZE_CURSOR);
    cursors_[ImGuiMouseCursor_Hand] = glfwCreateStandardCursor(GLFW_HAND_CURSOR);
  }

  void update(App& app) {
    const std::string title =
        app.session.source().empty() ? "weft" : app.session.source() + " - weft";
    if (std::exchange(title_, title) != title) {
      glfwSetWindowTitle(window_, model::printable(title).c_str());
    }
    const int cursor = std::max<int>(ImGui::GetMouseCursor(), 0);
    if (std::exchange(cursor_, cursor) != cursor) glfwSetCursor(window_, cursors_.at(cursor));
    if (!ImGui::IsAnyMouseDown() && app.settings != saved_) save_settings(app.settings);
    if (state_file_.empty()) return;
    const ImVec2 size = ImGui::GetIO().DisplaySize;
    const std::string state = snapshot(app, place_panels(app, size.x, size.y), ++frames_);
    writers::write_whole_file(state_file_, [&](std::ostream& out) { out << state << '\n'; });
  }

 private:
  void save_settings(const Settings& settings) {
    saved_ = settings;
    if (settings_file_.empty()) return;
    try {
      write_settings(settings, settings_file_);
    } catch (const std::exception& error) {
      fmt::print(stderr, "weft: the layout will not be remembered: {}\n",
                 model::printable(error.what()));
      settings_file_.clear();
    }
  }

  GLFWwindow* window_;
  std::filesystem::path state_file_;
  std::filesystem::path settings_file_ = settings_path();
  Settings saved_;
  std::string title_;
  std::array<GLFWcursor*, ImGuiMouseCursor_COUNT> cursors_ = {};
  int cursor_ = 0;
  std::int64_t frames_ = 0;
};

void take_window_size(App& app, GLFWwindow* window, float scale) {
  Size pixels;
  glfwGetFramebufferSize(window, &pixels.width, &pixels.height);
  if (pixels.width == 0 || pixels.height == 0) return;  // Minimised.
  const ImVec2 size = {static_cast<float>(pixels.width) / scale,
                       static_cast<float>(pixels.height) / scale};
  ImGui::GetIO().DisplaySize = size;
  app.settings.window = {static_cast<int>(std::lround(size.x)),
                         static_cast<int>(std::lround(size.y))};
}

struct GlfwSession {
  ~GlfwSession() { glfwTerminate(); }
};

}  // namespace

void run_window(App& app, const Options& options) {
  if (glfwInit() == GLFW_FALSE) refuse_window("there is no display for a window");
  const GlfwSession session;
  GLFWwindow* window = create_window();
  const float scale = options.scale.value_or(display_scale(window));
  const float units = scale / pixels_per_window_unit(window);
  const Renderer renderer(scale);
  compat::set_clipboard([] { return glfwGetClipboardString(nullptr); },
                        [](const char* text) { glfwSetClipboardString(nullptr, text); });
  WindowInput input = {units};
  listen_to(window, input);
  DesktopSync desktop(app, window, options.state_file);
  show_window(window, options.size.value_or(app.settings.window), units);

  while (glfwWindowShouldClose(window) == 0) {
    const bool was_busy = app.is_busy();
    app.poll();
    take_window_size(app, window, scale);
    input.queue.play(app);
    submit_frame();
    glfwSwapBuffers(window);
    desktop.update(app);
    // Work that ended during this frame is drawn by one more.
    if (was_busy || app.is_busy()) {
      glfwWaitEventsTimeout(app.jobs.has_command() ? kJobPeriodS : kProgressPeriodS);
    } else {
      glfwWaitEvents();
    }
  }
}

}  // namespace weft::gui
