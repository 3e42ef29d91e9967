#pragma once

#include <variant>

#include "gui/state/app.h"
#include "gui/state/input.h"

struct GLFWwindow;

namespace weft::gui {

/// Records a window's input and plays it back with a frame for each event. ImGui 1.86 only samples
/// keys and buttons, and would lose a tap or a click that falls between two frames.
class InputQueue {
 public:
  /// `pointer_scale` is the window's coordinates to a logical pixel.
  InputQueue(GLFWwindow* window, float pointer_scale);
  InputQueue(const InputQueue&) = delete;
  InputQueue& operator=(const InputQueue&) = delete;

  /// Hands all that has come in to the App and to ImGui, and builds frames until they settle.
  void play(App& app);

 private:
  struct Move {
    float x;
    float y;
  };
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
  struct Event {
    Input input;
    double time_s;
  };

  static InputQueue& of(GLFWwindow* window);
  static void on_key(GLFWwindow* window, int key, int scancode, int action, int mods);
  void push(Input input);
  void play_one(App& app, const Input& input);
  void advance_to(double time_s);

  float pointer_scale_;
  std::vector<Event> events_;
  double played_s_ = 0;
};

}  // namespace weft::gui
