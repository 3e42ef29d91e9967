#include "gui/state/input.h"

#include "gui/state/app.h"

namespace weft::gui {
namespace {

constexpr double kKeyZoom = 1.4;
constexpr double kKeyPan = 0.1;
constexpr float kKeyScroll = 60;

enum class How : std::uint8_t { kUnused, kPlain, kShift, kCtrl, kPlace, kTyped };

/// A key, and how it is pressed or found.
struct Chord {
  How how = How::kUnused;
  char32_t code = 0;

  bool operator==(const Chord&) const = default;
};

constexpr Chord plain(auto key) { return {How::kPlain, static_cast<char32_t>(key)}; }
constexpr Chord shift(auto key) { return {How::kShift, static_cast<char32_t>(key)}; }
constexpr Chord ctrl(auto key) { return {How::kCtrl, static_cast<char32_t>(key)}; }
constexpr Chord place(auto key) { return {How::kPlace, static_cast<char32_t>(key)}; }
constexpr Chord typed(char32_t sign) { return {How::kTyped, sign}; }

struct Binding {
  std::array<Chord, 3> chords;
  Command command;
};

void show_next_tab(App& app) {
  const auto after = [](Tab tab) {
    return static_cast<Tab>((static_cast<std::size_t>(tab) + 1) % kTabNames.size());
  };
  Tab next = after(app.session.tab);
  while (!app.session.offers(next)) next = after(next);
  app.session.show_tab(next);
}

constexpr auto kAppBindings = std::to_array<Binding>({
    {{ctrl('O')}, [](App& app) { show_dialog(app, Dialog::kOpen); }},
    {{ctrl('B')}, [](App& app) { show_dialog(app, Dialog::kBenchmark); }},
    {{typed('?'), plain(Key::kF1)}, [](App& app) { show_dialog(app, Dialog::kHelp); }},
    {{plain(Key::kEscape)}, [](App& app) { app.cancel(); }},
    {{plain(Key::kF5)}, [](App& app) { app.runs.refresh(); }},
    {{plain('R')}, [](App& app) { app.settings.runs_open = !app.settings.runs_open; }},
    {{plain('B')}, [](App& app) { app.settings.dock_open = !app.settings.dock_open; }},
    {{plain('T')}, [](App& app) { app.set_dark(!app.settings.dark); }},
});

/// These need an open run.
constexpr auto kViewBindings = std::to_array<Binding>({
    {{place('W'), typed('+'), typed('=')},
     [](App& app) { app.view()->zoom(kKeyZoom, app.zoom_anchor); }},
    {{place('S'), typed('-')}, [](App& app) { app.view()->zoom(1 / kKeyZoom, app.zoom_anchor); }},
    {{place('A'), plain(Key::kLeft)}, [](App& app) { app.view()->pan(-kKeyPan); }},
    {{place('D'), plain(Key::kRight)}, [](App& app) { app.view()->pan(kKeyPan); }},
    {{plain(Key::kUp)}, [](App& app) { app.view()->stack().scroll(-kKeyScroll); }},
    {{plain(Key::kDown)}, [](App& app) { app.view()->stack().scroll(kKeyScroll); }},
    {{typed('0')}, [](App& app) { app.view()->fit(); }},
    {{plain(Key::kBackspace)}, [](App& app) { app.view()->go_back(); }},
    {{plain('F'), shift('Z')}, [](App& app) { app.view()->zoom_to_selection(); }},
    {{typed(',')}, [](App& app) { app.view()->select_neighbour(-1); }},
    {{typed('.')}, [](App& app) { app.view()->select_neighbour(1); }},
    {{typed('[')}, [](App& app) { app.view()->follow_link(-1); }},
    {{typed(']')}, [](App& app) { app.view()->follow_link(1); }},
    {{plain('E')}, [](App& app) { app.view()->stack().open_all(); }},
    {{shift('E')}, [](App& app) { app.view()->stack().fold_all(); }},
    {{typed('/'), ctrl('F')},
     [](App& app) { app.session.inspector().search.wants_keyboard = true; }},
    {{plain(Key::kEnter)}, [](App& app) { app.session.inspector().search.step(*app.view(), 1); }},
    {{shift(Key::kEnter)}, [](App& app) { app.session.inspector().search.step(*app.view(), -1); }},
    {{plain('P')}, [](App& app) { app.session.lights_path = !app.session.lights_path; }},
    {{plain('Y')}, [](App& app) { app.session.ask_why(1); }},
    {{shift('Y')}, [](App& app) { app.session.ask_why(-1); }},
    {{plain('C')}, [](App& app) { app.session.toggle_comparison(); }},
    {{ctrl('E')}, [](App& app) { show_dialog(app, Dialog::kExport); }},
    {{plain(Key::kTab)}, show_next_tab},
});

Command bound_to(App& app, Chord chord) {
  const auto find_in = [&](std::span<const Binding> bindings) -> Command {
    for (const Binding& binding : bindings) {
      if (std::ranges::count(binding.chords, chord) > 0) return binding.command;
    }
    return nullptr;
  };
  if (app.dialogs.shown != Dialog::kNone) {
    if (chord == plain(Key::kEnter)) return confirm_dialog;
    const bool is_help = chord == typed('?') || chord == plain(Key::kF1);
    if (chord != plain(Key::kEscape) && !(is_help && app.dialogs.shown == Dialog::kHelp))
      return nullptr;
    return [](App& same) { same.cancel(); };
  }
  const Command in_view = app.view() != nullptr ? find_in(kViewBindings) : nullptr;
  return in_view != nullptr ? in_view : find_in(kAppBindings);
}

}  // namespace

Command command_for(App& app, const KeyPress& press, bool is_typing) {
  if (press.key == Key::kEscape && app.dialogs.shown != Dialog::kNone)
    return bound_to(app, plain(press.key));
  if (press.ctrl) return bound_to(app, ctrl(press.key));
  if (is_typing) return nullptr;
  if (press.shift) return bound_to(app, shift(press.key));
  const Command by_place = bound_to(app, place(press.place));
  return by_place != nullptr ? by_place : bound_to(app, plain(press.key));
}

Command command_for(App& app, char32_t character) { return bound_to(app, typed(character)); }

}  // namespace weft::gui
