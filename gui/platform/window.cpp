#include "gui/platform/window.h"

#include <GLFW/glfw3.h>
#include <backends/imgui_impl_glfw.h>
#include <fmt/core.h>
#include <imgui.h>

#include "gui/platform/renderer.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::gui {
namespace {

// ImGui needs a few frames to settle after input. Then the loop sleeps until the next event.
constexpr int kFramesAfterEvent = 3;
constexpr double kProgressPeriodS = 0.05;

struct Binding {
  int key;
  Command command;
};

constexpr std::array kBindings = {
    Binding{GLFW_KEY_W, Command::kZoomIn},      Binding{GLFW_KEY_EQUAL, Command::kZoomIn},
    Binding{GLFW_KEY_KP_ADD, Command::kZoomIn}, Binding{GLFW_KEY_S, Command::kZoomOut},
    Binding{GLFW_KEY_MINUS, Command::kZoomOut}, Binding{GLFW_KEY_KP_SUBTRACT, Command::kZoomOut},
    Binding{GLFW_KEY_A, Command::kPanLeft},     Binding{GLFW_KEY_LEFT, Command::kPanLeft},
    Binding{GLFW_KEY_D, Command::kPanRight},    Binding{GLFW_KEY_RIGHT, Command::kPanRight},
    Binding{GLFW_KEY_UP, Command::kScrollUp},   Binding{GLFW_KEY_DOWN, Command::kScrollDown},
    Binding{GLFW_KEY_0, Command::kFit},         Binding{GLFW_KEY_BACKSPACE, Command::kGoBack},
    Binding{GLFW_KEY_F5, Command::kRefresh},    Binding{GLFW_KEY_ESCAPE, Command::kCancel}};

/// Keys are queued here, since ImGui 1.86 loses a tap that falls between two frames.
void queue_key(GLFWwindow* window, int key, int /*scancode*/, int action, int /*mods*/) {
  if (action == GLFW_RELEASE || ImGui::GetIO().WantTextInput) return;
  auto& queue = *static_cast<std::vector<Command>*>(glfwGetWindowUserPointer(window));
  for (const Binding& binding : kBindings) {
    if (binding.key == key) queue.push_back(binding.command);
  }
}

[[noreturn]] void refuse_window(const char* problem) {
  const char* reason = nullptr;
  glfwGetError(&reason);
  throw Error(ErrorCode::kUnavailable,
              fmt::format("{} ({}). Save a picture with `weft view SOURCE --screenshot FILE.png` "
                          "or `weft export SOURCE -o FILE.svg`.",
                          problem, reason != nullptr ? reason : "no reason given"));
}

GLFWwindow* create_window(Size size) {
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
  glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
  GLFWwindow* window = glfwCreateWindow(size.width, size.height, "weft", nullptr, nullptr);
  if (window == nullptr) refuse_window("cannot open a window with OpenGL 3.3");
  glfwSetWindowSizeLimits(window, kSmallestSize.width, kSmallestSize.height, GLFW_DONT_CARE,
                          GLFW_DONT_CARE);
  glfwMakeContextCurrent(window);
  glfwSwapInterval(1);
  return window;
}

bool pointer_is_busy() {
  const ImVec2 moved = ImGui::GetIO().MouseDelta;
  return moved.x != 0 || moved.y != 0 || ImGui::IsAnyMouseDown();
}

void run_event_loop(App& app, GLFWwindow* window, std::vector<Command>& commands) {
  std::string titled_source;
  for (int frames_left = kFramesAfterEvent; glfwWindowShouldClose(window) == 0; --frames_left) {
    if (app.loader() != nullptr) {
      glfwWaitEventsTimeout(kProgressPeriodS);
      frames_left = kFramesAfterEvent;
    } else if (frames_left <= 0) {
      glfwWaitEvents();
      frames_left = kFramesAfterEvent;
    } else {
      glfwPollEvents();
    }
    app.poll();
    for (const Command command : commands) app.perform(command);
    commands.clear();
    if (titled_source != app.source()) {
      titled_source = app.source();
      glfwSetWindowTitle(window, ("weft " + model::printable(titled_source)).c_str());
    }
    ImGui_ImplGlfw_NewFrame();
    build_frame(app);
    submit_frame();
    glfwSwapBuffers(window);
    if (pointer_is_busy()) frames_left = kFramesAfterEvent;
  }
}

/// Calls a library's shutdown function on the way out.
struct AtExit {
  void (*shut_down)();
  ~AtExit() { shut_down(); }
};

}  // namespace

void run_window(App& app, Size size) {
  if (glfwInit() == GLFW_FALSE) refuse_window("there is no display for a window");
  const AtExit glfw = {glfwTerminate};
  GLFWwindow* window = create_window(size);
  const Renderer renderer;
  std::vector<Command> commands;
  glfwSetWindowUserPointer(window, &commands);
  glfwSetKeyCallback(window, queue_key);  // First, so that ImGui's own callback calls it.
  ImGui_ImplGlfw_InitForOpenGL(window, true);
  const AtExit backend = {ImGui_ImplGlfw_Shutdown};
  run_event_loop(app, window, commands);
}

}  // namespace weft::gui
