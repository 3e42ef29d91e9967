#include <imgui.h>

#include <span>

#include "gui/draw/painter.h"
#include "gui/panels/panels.h"

namespace weft::gui {
namespace {

/// A line with no action is a heading.
struct HelpLine {
  const char* keys;
  const char* action = nullptr;
  bool needs_window = false;
};

constexpr std::array kHelpOnTheLeft = {HelpLine{"Move"},
                                       HelpLine{"W S, + -, Ctrl+wheel", "Zoom at the pointer"},
                                       HelpLine{"A D, ← →, right drag", "Pan"},
                                       HelpLine{"↑ ↓, wheel", "Scroll"},
                                       HelpLine{"F", "Zoom to the selection"},
                                       HelpLine{"0", "Fit the whole run"},
                                       HelpLine{"Backspace", "Undo a jump"},
                                       HelpLine{"Select"},
                                       HelpLine{"Click", "A slice or a collective"},
                                       HelpLine{"Drag", "A range, and its figures"},
                                       HelpLine{"Comma, full stop", "Previous, next slice"},
                                       HelpLine{"[ ]", "Follow an arrow"},
                                       HelpLine{"Y, Shift+Y", "Why so late: back, forward"},
                                       HelpLine{"/, Ctrl+F", "Search"},
                                       HelpLine{"Enter, Shift+Enter", "Next, previous match"},
                                       HelpLine{"Esc", "Deselect, close, cancel"}};

constexpr std::array kHelpOnTheRight = {
    HelpLine{"Runs"},
    HelpLine{"Ctrl+O", "Open a trace", true},
    HelpLine{"Ctrl+B", "Run a benchmark", true},
    HelpLine{"C", "Compare with another run"},
    HelpLine{"Ctrl+E", "Export what is in view"},
    HelpLine{"Right-click a run", "Compare, rename, remove", true},
    HelpLine{"F5", "Reread the list"},
    HelpLine{"Layout"},
    HelpLine{"Click a rank", "Open or fold it"},
    HelpLine{"E, Shift+E", "Open, fold all ranks"},
    HelpLine{"Right-click a row", "Pin or hide it"},
    HelpLine{"P", "Light the critical path"},
    HelpLine{"Tab", "Next tab"},
    HelpLine{"R, B", "Fold the runs, the tabs"},
    HelpLine{"T", "Light or dark"},
    HelpLine{"?, F1", "This help"}};

void put_help_column(std::span<const HelpLine> lines, float key_width, const App& app) {
  const Theme& theme = app.theme;
  ImGui::BeginGroup();
  for (const HelpLine& line : lines) {
    if (line.needs_window && app.is_served()) continue;
    if (line.action == nullptr) {
      ImGui::Dummy({0, 2});
      put_text(line.keys, theme.text, Font::kBold, -1);
      continue;
    }
    put_text(line.keys, theme.accent, Font::kBody, -1);
    ImGui::SameLine(key_width);
    put_text(line.action, theme.text, Font::kBody, -1);
  }
  ImGui::EndGroup();
}

void put_color_meaning(Color color, const char* meaning, const Theme& theme) {
  const ImVec2 at = ImGui::GetCursorScreenPos();
  const Rect swatch = {at.x, at.y + 2, at.x + 22, at.y + 15};
  paint({.boxes = {filled(swatch, color)}}, swatch);
  ImGui::Dummy({22, 14});
  ImGui::SameLine();
  put_text(meaning, theme.text);
}

}  // namespace

void draw_help(App& app) {
  const Theme& theme = app.theme;
  put_help_column(kHelpOnTheLeft, 152, app);
  ImGui::SameLine(0, 36);
  put_help_column(kHelpOnTheRight, 124, app);
  ImGui::Dummy({0, 2});
  put_text("Colours", theme.text, Font::kBold);
  put_color_meaning(timeline::kComputeColor, "Compute", theme);
  put_color_meaning(timeline::kCommunicationColor,
                    "Communication. In a rank's strip, the part that compute hides", theme);
  put_color_meaning(timeline::kExposedColor,
                    "Exposed communication: the rank computes nothing meanwhile", theme);
  put_color_meaning(theme.waiting, "Waiting for a peer that has not reached the collective", theme);
  put_color_meaning(theme.path, "The critical path, or what the selection waited for", theme);
  put_color_meaning(timeline::kCopyColor, "A local copy, which hides nothing", theme);
  put_color_meaning(timeline::kUnknownColor,
                    "Unknown: a CUDA graph whose kernels were not recorded", theme);
}

}  // namespace weft::gui
