#include <imgui.h>

#include "gui/draw/controls.h"
#include "gui/panels/panels.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

constexpr float kEntryHeight = 42;

void paint_entry(const source::RunInfo& run, const Rect& area, const Theme& theme) {
  Scene scene;
  const float left = area.left + 8;
  const auto add_line = [&](const std::string& text, float x, float y, Color color, Font font) {
    scene.texts.push_back(
        {x, area.top + y,
         timeline::elide(text, area.right - (font == Font::kSmall ? 26.0F : 6.0F) - x, font,
                         text_width),
         color, font});
  };
  add_line(model::printable(run.name), left, 14, theme.text, Font::kBody);
  float x = left;
  const bool is_simulated = run.attributes.contains(model::attribute::kSimulatedGpu);
  if (is_simulated || run.attributes.contains(model::attribute::kPacedLink)) {
    const char* caveat = is_simulated ? "simulated" : "paced";
    x += text_width(caveat, Font::kSmall) + 16;
    scene.boxes.push_back({{left, area.top + 25, x - 6, area.top + 41}, timeline::kPacedColor});
    add_line(caveat, left + 5, 33, timeline::text_color_on(timeline::kPacedColor), Font::kSmall);
  }
  add_line(
      model::counted(run.rank_count, "rank") + " · " + model::counted(run.event_count, "event"), x,
      33, theme.muted_text, Font::kSmall);
  paint(scene, area);
}

void draw_run_menu(App& app, const source::RunInfo& run) {
  if (!ImGui::BeginPopup("menu")) return;
  ImGui::BeginDisabled(app.view() == nullptr || app.session.is_current(run));
  if (ImGui::Selectable("Compare with the open run")) app.session.compare_with(run.name);
  ImGui::EndDisabled();
  if (!app.is_served() && ImGui::Selectable("Rename…")) show_dialog(app, Dialog::kRename, run.name);
  if (!app.is_served() && ImGui::Selectable("Remove…")) show_dialog(app, Dialog::kRemove, run.name);
  ImGui::EndPopup();
}

void draw_entry(App& app, const source::RunInfo& run) {
  constexpr float kMenuWidth = 30;
  ImGui::PushID(static_cast<int>(run.id));
  const bool is_clicked =
      ImGui::Selectable("##run", app.session.is_current(run), 0, {0, kEntryHeight});
  const Rect area = last_item_rect();
  const bool is_hovered = ImGui::IsItemHovered();
  const bool is_on_dots = is_hovered && ImGui::GetIO().MousePos.x > area.right - kMenuWidth;
  if (ImGui::IsItemVisible()) paint_entry(run, area, app.theme);
  if (is_hovered || app.session.is_current(run)) {
    paint_icon(Icon::kMore, area.right - kMenuWidth / 2, area.top + 33,
               is_on_dots ? app.theme.text : app.theme.muted_text);
  }
  if (is_hovered && !is_on_dots) {
    const std::string note = run.note.empty() ? "" : "\n" + model::printable(run.note);
    ImGui::SetTooltip("%s\n%s, saved %s UTC%s", model::printable(run.name).c_str(),
                      model::printable(run.kind).c_str(), model::printable(run.created_utc).c_str(),
                      note.c_str());
  }
  if ((is_clicked && is_on_dots) ||
      (is_hovered && ImGui::IsMouseReleased(ImGuiMouseButton_Right))) {
    ImGui::OpenPopup("menu");
  } else if (is_clicked) {
    app.open(run.name);
  }
  draw_run_menu(app, run);
  ImGui::PopID();
}

void draw_run_filter(App& app, float width) {
  constexpr float kOrderWidth = 104;
  ImGui::AlignTextToFramePadding();
  put_text("Runs", app.theme.text, Font::kBold, -1);
  if (ImGui::IsItemHovered())
    ImGui::SetTooltip("%s", model::printable(app.runs.store.string()).c_str());
  ImGui::SameLine(ImGui::GetCursorPosX() + width - kOrderWidth);
  ImGui::PushStyleColor(ImGuiCol_FrameBg, 0U);
  const int picked =
      choice_box("##order", kRunOrderNames.at(static_cast<std::size_t>(app.runs.order)),
                 kRunOrderNames, kOrderWidth);
  ImGui::PopStyleColor();
  if (picked >= 0) app.runs.order = static_cast<RunOrder>(picked);
  text_box("##filter", "Filter", app.runs.filter, width);
}

}  // namespace

void draw_run_list(App& app, const Rect& area) {
  constexpr float kHeadHeight = 76;
  const Theme& theme = app.theme;
  begin_panel("run filter", {area.left, area.top, area.right, area.top + kHeadHeight}, theme.panel,
              8);
  ImGui::Indent(4);
  draw_run_filter(app, area.width() - 20);
  ImGui::End();

  begin_panel("runs", {area.left, area.top + kHeadHeight, area.right, area.bottom}, theme.panel, 8);
  const auto shown = app.runs.shown();
  if (!app.runs.error.empty()) {
    put_text(app.runs.error, theme.alert_text);
  } else if (shown.empty()) {
    put_text(" No run matches.", theme.muted_text);
  }
  for (const source::RunInfo* run : shown) draw_entry(app, *run);
  ImGui::End();
}

}  // namespace weft::gui
