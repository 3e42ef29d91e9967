#include <imgui.h>

#include <algorithm>
#include <cmath>

#include "gui/draw/controls.h"
#include "gui/panels/panels.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

constexpr float kNoticeWidth = 520;

void put_notice(const std::string& title, const std::string& body, Color color,
                const Theme& theme) {
  const float wrap_x = ImGui::GetCursorPosX() + kNoticeWidth;
  put_text(title, theme.text, Font::kTitle, wrap_x);
  put_text(body, color, Font::kBody, wrap_x);
  ImGui::Dummy({0, 8});
}

void draw_ways_to_start(App& app) {
  if (app.runs.all.empty()) {
    if (main_button("Run the demo")) app.jobs.run_demo();
    ImGui::SameLine();
  }
  if (ImGui::Button("Open a trace…")) show_dialog(app, Dialog::kOpen);
  ImGui::SameLine();
  if (ImGui::Button("Run a benchmark…")) show_dialog(app, Dialog::kBenchmark);
  ImGui::Dummy({0, 4});
  put_text("Or drop a PyTorch, Nsight Systems or JAX trace, or a folder of ranks, on this window.",
           app.theme.muted_text, Font::kSmall);
  if (app.settings.recent.empty()) return;
  ImGui::Dummy({0, 12});
  put_text("Recent", app.theme.text, Font::kBold);
  ImGui::BeginChild("recent", {kNoticeWidth, 0});
  for (const std::string& path : app.settings.recent) {
    if (list_line(model::printable(path), "", false, app.theme, 4)) app.open(path);
  }
  ImGui::EndChild();
}

}  // namespace

void draw_notice(App& app, const Rect& area) {
  const Theme& theme = app.theme;
  begin_panel("notice", area, theme.background);
  ImGui::SetCursorPosY(std::round(area.height() * 0.26F));
  ImGui::Indent(std::max(std::round((area.width() - kNoticeWidth) / 2), 12.0F));
  if (const Loader* loader = app.session.loader()) {
    const Loader::Status status = loader->status();
    put_notice(model::printable(app.session.source()), model::printable(status.activity),
               theme.muted_text, theme);
    ImGui::ProgressBar(static_cast<float>(status.fraction), {kNoticeWidth, 6}, "");
    ImGui::Dummy({0, 8});
    if (ImGui::Button("Cancel")) app.cancel();
  } else if (app.jobs.has_command()) {
    put_notice(app.jobs.title() + "…", "Its timeline opens when it ends.\n" + app.jobs.last_line(),
               theme.muted_text, theme);
    if (ImGui::Button("Stop")) app.jobs.stop_command();
  } else {
    if (!app.session.error().empty()) {
      put_notice("Cannot open " + model::printable(app.session.source()), app.session.error(),
                 theme.alert_text, theme);
    } else if (app.is_served()) {
      put_notice("No run is open",
                 "This page lists the stored runs. Add one with `weft import` or `weft record` "
                 "on the server, then press F5.",
                 theme.muted_text, theme);
    } else if (!app.runs.all.empty()) {
      put_notice("No run is open", "Choose one from the list, or bring a new one.",
                 theme.muted_text, theme);
    } else {
      put_notice("See what your communication costs",
                 "No runs yet. The demo multiplies matrices on two ranks, unfused "
                 "and fused, and shows how much communication fusing hides. It needs no GPU.",
                 theme.muted_text, theme);
    }
    if (!app.is_served()) draw_ways_to_start(app);
  }
  ImGui::End();
}

}  // namespace weft::gui
