#include "gui/state/input.h"

#include <array>

namespace weft::gui {
namespace {

template <typename Input>
struct Binding {
  Input input;
  Command command;
};

using KeyBinding = Binding<Key>;
using SignBinding = Binding<char32_t>;
using enum Command;

constexpr std::array kWithCtrl = {
    KeyBinding{letter_key('O'), kOpen}, KeyBinding{letter_key('B'), kBenchmark},
    KeyBinding{letter_key('E'), kExport}, KeyBinding{letter_key('F'), kSearch}};

constexpr std::array kWithShift = {KeyBinding{Key::kEnter, kPreviousMatch},
                                   KeyBinding{letter_key('Z'), kZoomToSelection},
                                   KeyBinding{letter_key('E'), kFoldAllRanks}};

constexpr std::array kByPlace = {
    KeyBinding{letter_key('W'), kZoomIn}, KeyBinding{letter_key('S'), kZoomOut},
    KeyBinding{letter_key('A'), kPanLeft}, KeyBinding{letter_key('D'), kPanRight}};

constexpr std::array kPlainKeys = {KeyBinding{Key::kLeft, kPanLeft},
                                   KeyBinding{Key::kRight, kPanRight},
                                   KeyBinding{Key::kUp, kScrollUp},
                                   KeyBinding{Key::kDown, kScrollDown},
                                   KeyBinding{Key::kBackspace, kGoBack},
                                   KeyBinding{Key::kEnter, kConfirm},
                                   KeyBinding{Key::kEscape, kCancel},
                                   KeyBinding{Key::kTab, kNextTab},
                                   KeyBinding{Key::kF1, kHelp},
                                   KeyBinding{Key::kF5, kRefresh},
                                   KeyBinding{letter_key('F'), kZoomToSelection},
                                   KeyBinding{letter_key('E'), kOpenAllRanks},
                                   KeyBinding{letter_key('C'), kCompare},
                                   KeyBinding{letter_key('R'), kToggleRuns},
                                   KeyBinding{letter_key('B'), kToggleDock},
                                   KeyBinding{letter_key('T'), kToggleTheme}};

constexpr std::array kSigns = {SignBinding{'+', kZoomIn},        SignBinding{'=', kZoomIn},
                               SignBinding{'-', kZoomOut},       SignBinding{'0', kFit},
                               SignBinding{'/', kSearch},        SignBinding{'?', kHelp},
                               SignBinding{',', kPreviousSlice}, SignBinding{'.', kNextSlice},
                               SignBinding{'[', kFollowBack},    SignBinding{']', kFollowForward}};

std::optional<Command> bound_to(const auto& bindings, auto input) {
  for (const auto& binding : bindings) {
    if (binding.input == input) return binding.command;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Command> command_for(const KeyPress& press, bool is_typing) {
  if (press.ctrl) return bound_to(kWithCtrl, press.key);
  if (is_typing) return std::nullopt;
  if (press.shift) return bound_to(kWithShift, press.key);
  if (const auto command = bound_to(kByPlace, press.place)) return command;
  return bound_to(kPlainKeys, press.key);
}

std::optional<Command> command_for(char32_t character) { return bound_to(kSigns, character); }

}  // namespace weft::gui
