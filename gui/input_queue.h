#pragma once

#include <cfloat>
#include <chrono>
#include <variant>

#include "gui/state/app.h"
#include "gui/state/input.h"

namespace weft::gui {

/// Records the input of a window or a page, and plays it back with a frame for each event. ImGui
/// 1.86 only samples keys and buttons, and would lose a tap or a click between two frames.
class InputQueue {
 public:
  /// In logical pixels.
  struct Move {
    float x;
    float y;
  };
  static constexpr Move kLeave = {-FLT_MAX, -FLT_MAX};
  struct Button {
    int button;
    bool down;
  };
  struct Wheel {
    float x;
    float y;
  };
  struct Modifiers {
    bool ctrl;
    bool shift;
  };
  using Drop = std::vector<std::filesystem::path>;
  using Input = std::variant<Move, Button, Wheel, Modifiers, KeyPress, char32_t, Drop>;

  /// Moves that follow each other become one, and so do turns of the wheel.
  void push(Input input);
  std::size_t size() const { return events_.size(); }
  /// Hands all that has come in to the App and to ImGui, and builds frames until they settle.
  void play(App& app);

 private:
  struct Event {
    Input input;
    double time_s;
  };

  void play_one(App& app, const Input& input);
  double now_s() const;
  void advance_to(double time_s);

  std::chrono::steady_clock::time_point made_ = std::chrono::steady_clock::now();
  std::vector<Event> events_;
  double played_s_ = 0;
};

}  // namespace weft::gui
