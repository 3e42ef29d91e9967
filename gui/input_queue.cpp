#include "gui/input_queue.h"

#include <imgui_internal.h>

#include <algorithm>
#include <utility>

#include "gui/draw/imgui_compat.h"
#include "gui/frame.h"

namespace weft::gui {
namespace {

constexpr float kInstantS = 1e-5F;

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

void InputQueue::push(Input input) {
  if (!events_.empty() && events_.back().input.index() == input.index()) {
    if (auto* wheel = std::get_if<Wheel>(&input)) {
      const Wheel earlier = std::get<Wheel>(events_.back().input);
      *wheel = {earlier.x + wheel->x, earlier.y + wheel->y};
    }
    if (std::holds_alternative<Move>(input) || std::holds_alternative<Wheel>(input)) {
      events_.pop_back();
    }
  }
  events_.push_back({std::move(input), now_s()});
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

double InputQueue::now_s() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - made_).count();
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
  advance_to(now_s());
  build_instant_frames(app, 2);
}

}  // namespace weft::gui
