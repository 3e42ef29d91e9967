#include "gui/draw/controls.h"
#include "gui/draw/fonts.h"
#include "gui/draw/imgui_compat.h"
#include "gui/draw/painter.h"
#include "gui/draw/style.h"
#include "gui/panels/panels.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

void add_status_hints(const timeline::Rect& room, const timeline::Theme& theme,
                      timeline::Scene& scene) {
  constexpr std::array<std::pair<const char*, const char*>, 7> kHints = {
      {{"W S", "zoom"},
       {"A D", "pan"},
       {"Click", "select"},
       {"Drag", "measure"},
       {"F", "zoom to selection"},
       {"0", "fit"},
       {"?", "all keys"}}};
  const float y = room.top + 14;
  float x = room.left;
  for (const auto& [keys, action] : kHints) {
    const float action_x = x + text_width(keys, timeline::Font::kSmall) + 6;
    const float end = action_x + text_width(action, timeline::Font::kSmall);
    if (end > room.right) return;
    scene.texts.push_back({x, y, keys, theme.text});
    scene.texts.push_back({action_x, y, action, theme.muted_text});
    x = end + 20;
  }
}

/// Returns where the button ends.
float draw_stop_button(App& app, const timeline::Rect& room) {
  ImGui::SetCursorScreenPos({room.left, room.top + 4});
  compat::push_font(font_for(timeline::Font::kSmall));
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {8, 2});
  if (ImGui::Button("Stop")) app.stop_job();
  ImGui::PopStyleVar();
  ImGui::PopFont();
  return last_item_rect().right;
}

}  // namespace

void draw_status_bar(App& app, const timeline::Rect& area) {
  using timeline::Font;
  const timeline::Theme& theme = app.theme;
  begin_panel("status", area, theme.panel);
  timeline::Scene scene;
  scene.boxes.push_back({{area.left, area.top, area.right, area.top + 1}, theme.grid});
  timeline::Rect room = {area.left + 12, area.top, area.right - 12, area.bottom};
  const float y = area.top + 14;
  if (const View* view = app.view()) {
    const std::string span =
        model::format_duration(view->viewport().window().length_ns()) + " in view";
    scene.texts.push_back({room.right, y, span, theme.text, Font::kSmall, timeline::Align::kRight});
    room.right = draw_warnings(app, view->document().run, room.right - 104) - 12;
  }
  const auto say = [&](const std::string& text, timeline::Color color) {
    scene.texts.push_back(
        {room.left, y, timeline::elide(text, room.width(), Font::kSmall, text_width), color});
    if (ImGui::IsWindowHovered() && ImGui::GetIO().MousePos.x < room.right &&
        scene.texts.back().text != text) {
      ImGui::SetTooltip("%s", text.c_str());
    }
  };
  if (app.job() != nullptr) room.left = draw_stop_button(app, room) + 10;
  if (const Job* job = app.job()) {
    say(job->title() + "…  " + job->last_line(), accent_color(theme));
  } else if (!app.message().text.empty()) {
    say(app.message().text, app.message().is_error ? theme.alert_text : accent_color(theme));
  } else if (app.view() != nullptr) {
    add_status_hints(room, theme, scene);
  } else {
    say("Store: " + model::printable(app.store().string()), theme.muted_text);
  }
  paint(scene, area);
  ImGui::End();
}

}  // namespace weft::gui
