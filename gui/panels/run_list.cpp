#include <fmt/core.h>
#include <imgui.h>

#include "gui/draw/fonts.h"
#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

constexpr float kEntryHeight = 42;

void paint_entry(const source::RunInfo& run, const timeline::Rect& area,
                 const timeline::Theme& theme) {
  using timeline::Font;
  timeline::Scene scene;
  const float left = area.left + 8;
  const auto add_line = [&](const std::string& text, float x, float y, timeline::Color color,
                            Font font) {
    scene.texts.push_back({x, area.top + y,
                           timeline::elide(text, area.right - 6 - x, font, text_width), color,
                           font});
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
  add_line(fmt::format("{} rank{} · {} events", run.rank_count, run.rank_count == 1 ? "" : "s",
                       model::format_count(run.event_count)),
           x, 33, theme.muted_text, Font::kSmall);
  paint(scene, area);
}

void draw_entry(App& app, const source::RunInfo& run) {
  ImGui::PushID(static_cast<int>(run.id));
  if (ImGui::Selectable("##run", app.is_current(run), 0, {0, kEntryHeight})) app.open(run.name);
  ImGui::PopID();
  if (!ImGui::IsItemVisible()) return;
  const ImVec2 from = ImGui::GetItemRectMin();
  const ImVec2 to = ImGui::GetItemRectMax();
  paint_entry(run, {from.x, from.y, to.x, to.y}, app.theme);
  if (ImGui::IsItemHovered()) {
    ImGui::SetTooltip("%s\n%s, saved %s UTC", model::printable(run.name).c_str(),
                      model::printable(run.kind).c_str(),
                      model::printable(run.created_utc).c_str());
  }
}

}  // namespace

void draw_run_list(App& app, const timeline::Rect& area) {
  const timeline::Theme& theme = app.theme;
  begin_panel("runs", area, theme.panel, 12);
  put_text("Runs in " + model::printable(app.store().filename().string()), theme.muted_text,
           timeline::Font::kBold);
  ImGui::Spacing();
  if (!app.store_error().empty()) put_text(app.store_error(), theme.alert_text);
  for (const source::RunInfo& run : app.runs()) draw_entry(app, run);
  ImGui::End();
}

}  // namespace weft::gui
