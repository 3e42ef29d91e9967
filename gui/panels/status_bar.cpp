#include "gui/draw/controls.h"
#include "gui/draw/imgui_compat.h"
#include "gui/panels/panels.h"
#include "profiler/tables/caveats.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

void add_status_hints(const Rect& room, const Theme& theme, Scene& scene) {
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
    const float action_x = x + text_width(keys, Font::kSmall) + 6;
    const float end = action_x + text_width(action, Font::kSmall);
    if (end > room.right) return;
    scene.texts.push_back({x, y, keys, theme.text});
    scene.texts.push_back({action_x, y, action, theme.muted_text});
    x = end + 20;
  }
}

/// The run's warnings, as a button that lists them. It ends at `right`; returns where it begins.
float draw_warnings(const App& app, const std::vector<model::Warning>& warnings, float right) {
  constexpr float kListWidth = 560;
  if (warnings.empty()) return right;
  const Theme& theme = app.theme;
  const std::string first = model::counted(std::ssize(warnings), "warning") + ": " +
                            model::printable(warnings.front().message);
  const auto lines = timeline::wrap(first, right / 2, Font::kSmall, text_width);
  const std::string label = lines.front() + (lines.size() > 1 ? "…" : "");
  const float top = ImGui::GetWindowPos().y;
  const Rect chip = {right - text_width(label, Font::kSmall) - 16, top + 4, right, top + 22};
  ImGui::SetCursorScreenPos({chip.left, chip.top});
  if (ImGui::InvisibleButton("warnings", {chip.width(), chip.height()})) ImGui::OpenPopup("list");
  const bool is_hovered = ImGui::IsItemHovered();
  if (is_hovered) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  ImGui::GetWindowDrawList()->AddRectFilled(
      {chip.left, chip.top}, {chip.right, chip.bottom},
      packed(timeline::mix(theme.panel, timeline::kExposedColor, is_hovered ? 0.2F : 0.1F)), 4);
  paint({.texts = {{chip.left + 8, top + 14, label, theme.alert_text}}}, chip);

  if (!ImGui::IsPopupOpen("list")) return chip.left;
  ImGui::SetNextWindowPos({ImGui::GetIO().DisplaySize.x - 8, top - 4}, ImGuiCond_Always, {1, 1});
  ImGui::SetNextWindowSizeConstraints({0, 0}, {kListWidth + 40, top - 48});
  if (ImGui::BeginPopup("list")) {
    put_text("What weft repaired, guessed or lost in this run", theme.text, Font::kBold, -1);
    for (const model::Warning& warning : warnings) {
      ImGui::Separator();
      put_text(tables::warning_text(warning), theme.text, Font::kBody, kListWidth);
    }
    ImGui::EndPopup();
  }
  return chip.left;
}

/// Returns where the button ends.
float draw_stop_button(App& app, const Rect& room) {
  ImGui::SetCursorScreenPos({room.left, room.top + 4});
  compat::push_font(font_for(Font::kSmall));
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {8, 2});
  if (ImGui::Button("Stop")) app.jobs.stop_command();
  ImGui::PopStyleVar();
  ImGui::PopFont();
  return last_item_rect().right;
}

}  // namespace

void draw_status_bar(App& app, const Rect& area) {
  const Theme& theme = app.theme;
  begin_panel("status", area, theme.panel);
  Scene scene;
  scene.boxes.push_back({{area.left, area.top, area.right, area.top + 1}, theme.grid});
  Rect room = {area.left + 12, area.top, area.right - 12, area.bottom};
  const float y = area.top + 14;
  if (const View* view = app.view()) {
    const std::string span =
        model::format_duration(view->viewport().window().length_ns()) + " in view";
    scene.texts.push_back({room.right, y, span, theme.text, Font::kSmall, timeline::Align::kRight});
    room.right = draw_warnings(app, view->document().run.warnings, room.right - 104) - 12;
  }
  if (const MapView* map = app.session.map())
    room.right = draw_warnings(app, map->map().run.warnings, room.right) - 12;
  const auto say = [&](const std::string& text, Color color) {
    scene.texts.push_back(
        {room.left, y, timeline::elide(text, room.width(), Font::kSmall, text_width), color});
    if (ImGui::IsWindowHovered() && ImGui::GetIO().MousePos.x < room.right &&
        scene.texts.back().text != text) {
      ImGui::SetTooltip("%s", text.c_str());
    }
  };
  if (app.jobs.has_command()) room.left = draw_stop_button(app, room) + 10;
  if (app.jobs.has_command()) {
    say(app.jobs.title() + "…  " + app.jobs.last_line(), theme.accent);
  } else if (!app.message.text.empty()) {
    say(app.message.text, app.message.is_error ? theme.alert_text : theme.accent);
  } else if (app.view() != nullptr) {
    add_status_hints(room, theme, scene);
  } else if (app.session.hang() != nullptr) {
    say("Click a call or a set of ranks for its details. `weft hang PATH -o FILE` saves this "
        "picture.",
        theme.muted_text);
  } else {
    say("Store: " + model::printable(app.runs.store.string()), theme.muted_text);
  }
  paint(scene, area);
  ImGui::End();
}

}  // namespace weft::gui
