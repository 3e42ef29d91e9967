#include "gui/platform/input_queue.h"

#include <GLFW/glfw3.h>
#include <imgui_internal.h>

#include <algorithm>
#include <cfloat>
#include <utility>

#include "gui/draw/imgui_compat.h"
#include "gui/platform/renderer.h"

namespace weft::gui {
namespace {

constexpr float kInstantS = 1e-5F;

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

void build_instant_frames(App& app, int count) {
  for (int i = 0; i < count; ++i) {
    build_frame(app);
    ImGui::GetIO().DeltaTime = kInstantS;
  }
}

void play_key(App& app, const KeyPress& press) {
  const bool is_typing = ImGui::GetIO().WantTextInput;
  const bool in_dialog = app.dialogs.shown != Dialog::kNone;
  const int popups = ImGui::GetCurrentContext()->OpenPopupStack.Size;
  if (popups > (in_dialog ? 1 : 0)) {  // A menu is open, and only Esc acts.
    if (press.key == Key::kEscape) ImGui::ClosePopupToLevel(popups - 1, true);
    return;
  }
  if (const Command command = command_for(app, press, is_typing)) {
    command(app);
  } else if (is_typing || in_dialog) {
    // As a tap, since the system repeats a key that is held.
    compat::set_key(press.key, true);
    build_instant_frames(app, 1);
    compat::set_key(press.key, false);
    // Enter has left the search box, and goes on to its first match.
    const Command step = command_for(app, press, false);
    if (!in_dialog && press.key == Key::kEnter && step != nullptr) step(app);
  }
}

void play_character(App& app, char32_t character) {
  if (ImGui::GetIO().WantTextInput) return ImGui::GetIO().AddInputCharacter(character);
  if (const Command command = command_for(app, character)) command(app);
}

}  // namespace

InputQueue::InputQueue(GLFWwindow* window, float pointer_scale) : pointer_scale_(pointer_scale) {
  glfwSetWindowUserPointer(window, this);
  glfwSetKeyCallback(window, on_key);
  glfwSetCharCallback(window, [](GLFWwindow* from, unsigned character) {
    of(from).push(static_cast<char32_t>(character));
  });
  glfwSetCursorPosCallback(window, [](GLFWwindow* from, double x, double y) {
    const float scale = of(from).pointer_scale_;
    of(from).push(Move{static_cast<float>(x) / scale, static_cast<float>(y) / scale});
  });
  glfwSetCursorEnterCallback(window, [](GLFWwindow* from, int entered) {
    if (entered == 0 && !ImGui::IsAnyMouseDown()) of(from).push(Move{-FLT_MAX, -FLT_MAX});
  });
  glfwSetMouseButtonCallback(window, [](GLFWwindow* from, int button, int action, int mods) {
    of(from).push(Modifiers{(mods & GLFW_MOD_CONTROL) != 0, (mods & GLFW_MOD_SHIFT) != 0});
    if (button < ImGuiMouseButton_COUNT) of(from).push(Button{button, action == GLFW_PRESS});
  });
  glfwSetScrollCallback(window, [](GLFWwindow* from, double x, double y) {
    of(from).push(Wheel{static_cast<float>(x), static_cast<float>(y)});
  });
  glfwSetDropCallback(window, [](GLFWwindow* from, int count, const char** paths) {
    of(from).push(Drop(paths, paths + count));
  });
}

InputQueue& InputQueue::of(GLFWwindow* window) {
  return *static_cast<InputQueue*>(glfwGetWindowUserPointer(window));
}

void InputQueue::on_key(GLFWwindow* window, int key, int scancode, int action, int mods) {
  // `mods` is from before the event, so it is stale when the key is itself a modifier.
  const auto is_held = [&](int left, int right, int bit) {
    return key == left || key == right ? action != GLFW_RELEASE : (mods & bit) != 0;
  };
  const bool ctrl = is_held(GLFW_KEY_LEFT_CONTROL, GLFW_KEY_RIGHT_CONTROL, GLFW_MOD_CONTROL);
  const bool shift = is_held(GLFW_KEY_LEFT_SHIFT, GLFW_KEY_RIGHT_SHIFT, GLFW_MOD_SHIFT);
  of(window).push(Modifiers{ctrl, shift});
  if (action == GLFW_RELEASE || (mods & (GLFW_MOD_ALT | GLFW_MOD_SUPER)) != 0) return;
  of(window).push(KeyPress{key_labelled(key, scancode), key_at(key), ctrl, shift});
}

void InputQueue::push(Input input) {
  if (std::holds_alternative<Move>(input) && !events_.empty() &&
      std::holds_alternative<Move>(events_.back().input)) {
    events_.pop_back();
  }
  events_.push_back({std::move(input), glfwGetTime()});
}

void InputQueue::play_one(App& app, const Input& input) {
  if (const auto* held = std::get_if<Modifiers>(&input)) {
    compat::set_modifiers(held->ctrl, held->shift);
  } else if (const auto* move = std::get_if<Move>(&input)) {
    compat::set_pointer(move->x, move->y);
  } else if (const auto* wheel = std::get_if<Wheel>(&input)) {
    compat::add_wheel(wheel->x, wheel->y);
  } else if (const auto* button = std::get_if<Button>(&input)) {
    compat::set_button(button->button, button->down);
  } else if (const auto* press = std::get_if<KeyPress>(&input)) {
    play_key(app, *press);
  } else if (const auto* character = std::get_if<char32_t>(&input)) {
    play_character(app, *character);
  } else {
    app.open_dropped(std::get<Drop>(input));
  }
}

void InputQueue::advance_to(double time_s) {
  ImGui::GetIO().DeltaTime = std::max(static_cast<float>(time_s - played_s_), kInstantS);
  played_s_ = std::max(time_s, played_s_);
}

void InputQueue::play(App& app) {
  for (const Event& event : std::exchange(events_, {})) {
    const bool needs_frame = !std::holds_alternative<Modifiers>(event.input);
    // These may move the keyboard's focus, which the next event must find in place.
    const bool must_settle = std::holds_alternative<Button>(event.input) ||
                             std::holds_alternative<KeyPress>(event.input) ||
                             std::holds_alternative<char32_t>(event.input);
    if (needs_frame) advance_to(event.time_s);
    play_one(app, event.input);
    if (needs_frame) build_instant_frames(app, must_settle ? kFramesToSettle : 1);
  }
  advance_to(glfwGetTime());
  build_instant_frames(app, 2);
}

}  // namespace weft::gui
