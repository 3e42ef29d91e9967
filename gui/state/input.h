#pragma once

#include <cstdint>

namespace weft::gui {

struct App;

/// The keys that edit text or have a command. Letters and digits are their ASCII capitals.
enum class Key : std::uint8_t {
  kNone,
  kTab,
  kLeft,
  kRight,
  kUp,
  kDown,
  kHome,
  kEnd,
  kDelete,
  kBackspace,
  kEnter,
  kEscape,
  kF1,
  kF5,
};

constexpr Key letter_key(char capital) { return static_cast<Key>(capital); }

struct KeyPress {
  Key key = Key::kNone;    ///< By the letter on it.
  Key place = Key::kNone;  ///< By where it is: the letter that a US keyboard has there.
  bool ctrl = false;
  bool shift = false;
};

/// What a key does in the App's present state. Null if nothing.
using Command = void (*)(App&);

/// While a text box has the keyboard, only commands that it has no use for get through.
Command command_for(App& app, const KeyPress& press, bool is_typing);
/// Signs are bound by what was typed, since each keyboard has them elsewhere.
Command command_for(App& app, char32_t character);

}  // namespace weft::gui
