#include <algorithm>
#include <cmath>
#include <utility>

#include "gui/draw/controls.h"
#include "gui/draw/imgui_compat.h"
#include "gui/panels/panels.h"

namespace weft::gui {
namespace {

constexpr float kToolbarActionsWidth = 466;
constexpr float kToolbarIconsWidth = 76;
constexpr float kWidestSearch = 420;

void begin_toolbar_part(const char* name, const Rect& area, const Theme& theme) {
  begin_panel(name, area, theme.panel);
  ImGui::SetCursorPos({8, std::floor((area.height() - ImGui::GetFrameHeight()) / 2)});
}

void draw_toolbar_actions(App& app) {
  const auto is_pressed = [](const char* label, const char* tip, bool enabled = true) {
    ImGui::SameLine(0, 2);
    return flat_button(label, tip, enabled);
  };
  ImGui::BeginDisabled(app.runs.is_blank());
  if (icon_button(Icon::kSidebar, "Show or hide the runs (R)", app.theme)) {
    app.settings.runs_open = !app.settings.runs_open;
  }
  ImGui::EndDisabled();
  const bool has_run = app.view() != nullptr;
  if (!app.is_served() && is_pressed("Open", "Open a trace file or folder (Ctrl+O)"))
    show_dialog(app, Dialog::kOpen);
  if (!app.is_served() && is_pressed("Benchmark", "Run a benchmark and see its timeline (Ctrl+B)"))
    show_dialog(app, Dialog::kBenchmark);
  if (is_pressed("Compare", "Compare with another run (C)", has_run))
    app.session.toggle_comparison();
  if (is_pressed("Export", "Save what is in view as a picture, trace or table (Ctrl+E)", has_run))
    show_dialog(app, Dialog::kExport);
  if (is_pressed("Fit", "Show the whole run (0)", has_run)) app.view()->fit();
  ImGui::SameLine(0, 2);
  ImGui::BeginDisabled(!has_run);
  toggle_button("Critical path", "Light the work that decides the step's time (P)",
                app.session.lights_path, app.theme, true);
  ImGui::EndDisabled();
}

}  // namespace

Rect draw_toolbar(App& app, const Rect& area) {
  // Windows that overlap would hide each other when clicked, so the search box gets a gap.
  Rect gap = {0, area.top, area.right - kToolbarIconsWidth, area.bottom - 1};
  gap.left =
      app.view() == nullptr ? gap.right : std::max(gap.right - kWidestSearch, kToolbarActionsWidth);
  begin_toolbar_part("toolbar", {area.left, gap.top, gap.left, gap.bottom}, app.theme);
  draw_toolbar_actions(app);
  ImGui::End();

  begin_toolbar_part("toolbar icons", {gap.right, gap.top, area.right, gap.bottom}, app.theme);
  if (icon_button(Icon::kTheme, "Light or dark (T)", app.theme)) app.set_dark(!app.settings.dark);
  ImGui::SameLine(0, 2);
  if (icon_button(Icon::kHelp, "Keys and colours (?)", app.theme)) show_dialog(app, Dialog::kHelp);
  ImGui::End();

  // It also shows through wherever a panel has just gone.
  ImDrawList& behind = *ImGui::GetBackgroundDrawList();
  behind.AddRectFilled({0, 0}, ImGui::GetIO().DisplaySize, packed(app.theme.panel));
  behind.AddRectFilled({area.left, gap.bottom}, {area.right, area.bottom}, packed(app.theme.grid));
  return gap;
}

void draw_search(App& app, View& view, const Rect& area) {
  begin_panel("search", area, app.theme.panel);
  Search& search = app.session.inspector().search;
  const std::string status = search.status();
  const float gap = 4;
  const float button = ImGui::GetFrameHeight();
  const float beside = status.empty() ? 0 : text_width(status, Font::kBody) + 2 * button + 4 * gap;

  std::array<char, 256> text{};
  search.typed().copy(text.data(), text.size() - 1);
  ImGui::SetCursorPosY(std::floor(std::max(area.height() - button, 0.0F) / 2));
  ImGui::SetNextItemWidth(std::max(area.width() - beside, 40.0F));
  if (std::exchange(search.wants_keyboard, false)) ImGui::SetKeyboardFocusHere();
  if (ImGui::InputTextWithHint("##search", "Search names  ( / )", text.data(), text.size(),
                               ImGuiInputTextFlags_AutoSelectAll)) {
    search.type(view, text.data());
  }
  if (!status.empty()) {
    ImGui::SameLine(0, gap);
    if (ImGui::ArrowButton("previous", ImGuiDir_Left)) search.step(view, -1);
    ImGui::SameLine(0, gap);
    if (ImGui::ArrowButton("next", ImGuiDir_Right)) search.step(view, 1);
    ImGui::SameLine(0, gap);
    put_text(status, app.theme.muted_text, Font::kBody, -1);
  }
  ImGui::End();
}

void draw_tabs(App& app, const Rect& area) {
  const Theme& theme = app.theme;
  begin_panel("tabs", area, theme.panel);
  Scene scene;
  scene.boxes.push_back({{area.left, area.bottom - 1, area.right, area.bottom}, theme.grid});
  float spare = area.width() - 42;  // The button at the right takes the rest.
  for (const char* name : kTabNames) spare -= text_width(name, Font::kBold);
  const float padding = std::clamp(std::floor(spare / kTabNames.size()), 4.0F, 24.0F);
  float x = area.left + 4;
  for (std::size_t i = 0; i < kTabNames.size(); ++i) {
    const auto tab = static_cast<Tab>(i);
    if (!app.session.offers(tab)) continue;
    const float width = std::round(text_width(kTabNames[i], Font::kBold)) + padding;
    ImGui::SetCursorScreenPos({x, area.top});
    if (ImGui::InvisibleButton(kTabNames[i], {width, area.height()})) app.session.show_tab(tab);
    const bool is_shown = app.session.tab == tab && app.settings.dock_open;
    scene.texts.push_back({x + width / 2, area.top + 11, kTabNames[i],
                           is_shown || ImGui::IsItemHovered() ? theme.text : theme.muted_text,
                           is_shown ? Font::kBold : Font::kBody, timeline::Align::kCenter});
    if (is_shown) {
      scene.boxes.push_back(
          {{x + padding / 3, area.bottom - 2, x + width - padding / 3, area.bottom}, theme.accent});
    }
    x += width;
  }
  paint(scene, area);
  ImGui::SetCursorScreenPos({area.right - 38, area.top});
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {8, 3});
  if (icon_button(app.settings.dock_open ? Icon::kDown : Icon::kUp, "Fold or unfold (B)", theme)) {
    app.settings.dock_open = !app.settings.dock_open;
  }
  ImGui::PopStyleVar();
  ImGui::End();
}

}  // namespace weft::gui
