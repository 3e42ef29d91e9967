#include <algorithm>
#include <cmath>

#include "gui/draw/controls.h"
#include "gui/draw/fonts.h"
#include "gui/draw/imgui_compat.h"
#include "gui/draw/painter.h"
#include "gui/draw/style.h"
#include "gui/panels/panels.h"

namespace weft::gui {
namespace {

constexpr float kToolbarActionsWidth = 380;
constexpr float kToolbarIconsWidth = 76;
constexpr float kWidestSearch = 420;

void begin_toolbar_part(const char* name, const timeline::Rect& area,
                        const timeline::Theme& theme) {
  begin_panel(name, area, theme.panel);
  ImGui::SetCursorPos({8, std::floor((area.height() - ImGui::GetFrameHeight()) / 2)});
}

void draw_toolbar_actions(App& app) {
  const auto action = [&](const char* label, const char* tip, Command command, bool enabled) {
    ImGui::SameLine(0, 2);
    if (flat_button(label, tip, enabled)) app.perform(command);
  };
  ImGui::BeginDisabled(app.runs().empty() && app.store_error().empty());
  if (icon_button(Icon::kSidebar, "Show or hide the runs (R)", app.theme)) {
    app.perform(Command::kToggleRuns);
  }
  ImGui::EndDisabled();
  const bool has_run = app.view() != nullptr;
  action("Open", "Open a trace file or folder (Ctrl+O)", Command::kOpen, true);
  action("Benchmark", "Run a benchmark and see its timeline (Ctrl+B)", Command::kBenchmark, true);
  action("Compare", "Compare with another run (C)", Command::kCompare, has_run);
  action("Export", "Save what is in view as a picture, trace or table (Ctrl+E)", Command::kExport,
         has_run);
  action("Fit", "Show the whole run (0)", Command::kFit, has_run);
}

}  // namespace

timeline::Rect draw_toolbar(App& app, const timeline::Rect& area) {
  // Windows that overlap would hide each other when clicked, so the search box gets a gap.
  timeline::Rect gap = {0, area.top, area.right - kToolbarIconsWidth, area.bottom - 1};
  gap.left =
      app.view() == nullptr ? gap.right : std::max(gap.right - kWidestSearch, kToolbarActionsWidth);
  begin_toolbar_part("toolbar", {area.left, gap.top, gap.left, gap.bottom}, app.theme);
  draw_toolbar_actions(app);
  ImGui::End();

  begin_toolbar_part("toolbar icons", {gap.right, gap.top, area.right, gap.bottom}, app.theme);
  if (icon_button(Icon::kTheme, "Light or dark (T)", app.theme)) app.perform(Command::kToggleTheme);
  ImGui::SameLine(0, 2);
  if (icon_button(Icon::kHelp, "Keys and colours (?)", app.theme)) app.perform(Command::kHelp);
  ImGui::End();

  // It also shows through wherever a panel has just gone.
  ImDrawList& behind = *ImGui::GetBackgroundDrawList();
  behind.AddRectFilled({0, 0}, ImGui::GetIO().DisplaySize, packed(app.theme.panel));
  behind.AddRectFilled({area.left, gap.bottom}, {area.right, area.bottom}, packed(app.theme.grid));
  return gap;
}

void draw_tabs(App& app, const timeline::Rect& area) {
  using timeline::Font;
  const timeline::Theme& theme = app.theme;
  begin_panel("tabs", area, theme.panel);
  timeline::Scene scene;
  scene.boxes.push_back({{area.left, area.bottom - 1, area.right, area.bottom}, theme.grid});
  float x = area.left + 4;
  for (std::size_t i = 0; i < kTabNames.size(); ++i) {
    const auto tab = static_cast<Tab>(i);
    if (!app.offers(tab)) continue;
    const float width = std::round(text_width(kTabNames[i], Font::kBold)) + 24;
    ImGui::SetCursorScreenPos({x, area.top});
    if (ImGui::InvisibleButton(kTabNames[i], {width, area.height()})) app.show_tab(tab);
    const bool is_shown = app.tab() == tab && app.settings.dock_open;
    scene.texts.push_back({x + width / 2, area.top + 11, kTabNames[i],
                           is_shown || ImGui::IsItemHovered() ? theme.text : theme.muted_text,
                           is_shown ? Font::kBold : Font::kBody, timeline::Align::kCenter});
    if (is_shown) {
      scene.boxes.push_back(
          {{x + 8, area.bottom - 2, x + width - 8, area.bottom}, accent_color(theme)});
    }
    x += width;
  }
  paint(scene, area);
  ImGui::SetCursorScreenPos({area.right - 38, area.top});
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {8, 3});
  if (icon_button(app.settings.dock_open ? Icon::kDown : Icon::kUp, "Fold or unfold (B)", theme)) {
    app.perform(Command::kToggleDock);
  }
  ImGui::PopStyleVar();
  ImGui::End();
}

}  // namespace weft::gui
