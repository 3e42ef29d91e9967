#include "gui/platform/window_input.h"

#include <GLFW/glfw3.h>
#include <imgui.h>

namespace weft::gui {
namespace {

Key key_at(int glfw_key) {
  constexpr std::array<std::pair<int, Key>, 14> kNamed = {{{GLFW_KEY_TAB, Key::kTab},
                                                           {GLFW_KEY_LEFT, Key::kLeft},
                                                           {GLFW_KEY_RIGHT, Key::kRight},
                                                           {GLFW_KEY_UP, Key::kUp},
                                                           {GLFW_KEY_DOWN, Key::kDown},
                                                           {GLFW_KEY_HOME, Key::kHome},
                                                           {GLFW_KEY_END, Key::kEnd},
                                                           {GLFW_KEY_DELETE, Key::kDelete},
                                                           {GLFW_KEY_BACKSPACE, Key::kBackspace},
                                                           {GLFW_KEY_ENTER, Key::kEnter},
                                                           {GLFW_KEY_KP_ENTER, Key::kEnter},
                                                           {GLFW_KEY_ESCAPE, Key::kEscape},
                                                           {GLFW_KEY_F1, Key::kF1},
                                                           {GLFW_KEY_F5, Key::kF5}}};
  for (const auto& [code, key] : kNamed) {
    if (code == glfw_key) return key;
  }
  const bool is_letter = glfw_key >= GLFW_KEY_A && glfw_key <= GLFW_KEY_Z;
  return is_letter ? letter_key(static_cast<char>(glfw_key)) : Key::kNone;
}

Key key_labelled(int glfw_key, int scancode) {
  const char* name = glfwGetKeyName(glfw_key, scancode);
  if (name == nullptr || name[0] < 'a' || name[0] > 'z') return key_at(glfw_key);
  return letter_key(static_cast<char>(name[0] - 'a' + 'A'));
}

WindowInput& input_of(GLFWwindow* window) {
  return *static_cast<WindowInput*>(glfwGetWindowUserPointer(window));
}

void record(GLFWwindow* window, InputQueue::Input input) {
  input_of(window).queue.push(std::move(input));
}

void on_key(GLFWwindow* window, int key, int scancode, int action, int mods) {
  // `mods` is from before the event, so it is stale when the key is itself a modifier.
  const auto is_held = [&](int left, int right, int bit) {
    return key == left || key == right ? action != GLFW_RELEASE : (mods & bit) != 0;
  };
  const bool ctrl = is_held(GLFW_KEY_LEFT_CONTROL, GLFW_KEY_RIGHT_CONTROL, GLFW_MOD_CONTROL);
  const bool shift = is_held(GLFW_KEY_LEFT_SHIFT, GLFW_KEY_RIGHT_SHIFT, GLFW_MOD_SHIFT);
  record(window, InputQueue::Modifiers{ctrl, shift});
  if (action == GLFW_RELEASE || (mods & (GLFW_MOD_ALT | GLFW_MOD_SUPER)) != 0) return;
  record(window, KeyPress{key_labelled(key, scancode), key_at(key), ctrl, shift});
}

}  // namespace

void listen_to(GLFWwindow* window, WindowInput& input) {
  glfwSetWindowUserPointer(window, &input);
  glfwSetKeyCallback(window, on_key);
  glfwSetCharCallback(window, [](GLFWwindow* from, unsigned character) {
    record(from, static_cast<char32_t>(character));
  });
  glfwSetCursorPosCallback(window, [](GLFWwindow* from, double x, double y) {
    const float scale = input_of(from).pointer_scale;
    record(from, InputQueue::Move{static_cast<float>(x) / scale, static_cast<float>(y) / scale});
  });
  glfwSetCursorEnterCallback(window, [](GLFWwindow* from, int entered) {
    if (entered == 0 && !ImGui::IsAnyMouseDown()) record(from, InputQueue::kLeave);
  });
  glfwSetMouseButtonCallback(window, [](GLFWwindow* from, int button, int action, int mods) {
    record(from,
           InputQueue::Modifiers{(mods & GLFW_MOD_CONTROL) != 0, (mods & GLFW_MOD_SHIFT) != 0});
    if (button >= ImGuiMouseButton_COUNT) return;
    record(from, InputQueue::Button{button, action == GLFW_PRESS});
  });
  glfwSetScrollCallback(window, [](GLFWwindow* from, double x, double y) {
    record(from, InputQueue::Wheel{static_cast<float>(x), static_cast<float>(y)});
  });
  glfwSetDropCallback(window, [](GLFWwindow* from, int count, const char** paths) {
    record(from, InputQueue::Drop(paths, paths + count));
  });
}

}  // namespace weft::gui
