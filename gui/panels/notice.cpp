#include <imgui.h>

#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "storage/model/text.h"

namespace weft::gui {

void draw_notice(App& app, const timeline::Rect& area) {
  const timeline::Theme& theme = app.theme;
  const auto say = [&](const std::string& title, const std::string& body, timeline::Color color) {
    put_text(title, theme.text, timeline::Font::kTitle);
    ImGui::Spacing();
    put_text(body, color);
    ImGui::Spacing();
  };
  begin_panel("notice", area, theme.background, 48);
  if (const Loader* loader = app.loader()) {
    const Loader::Status status = loader->status();
    say(model::printable(app.source()), model::printable(status.activity), theme.muted_text);
    ImGui::ProgressBar(static_cast<float>(status.fraction), {320, 6}, "");
    ImGui::Spacing();
    if (ImGui::Button("Cancel")) app.perform(Command::kCancel);
  } else if (!app.error().empty()) {
    say("Cannot open " + model::printable(app.source()), app.error(), theme.alert_text);
  } else if (!app.runs().empty()) {
    say("No run is open", "Choose one on the left.", theme.muted_text);
  } else {
    say("No runs yet",
        "Make some with `weft demo` or `weft import TRACE`, then press F5.\n"
        "`weft view TRACE` opens a trace without saving it.",
        theme.muted_text);
  }
  ImGui::End();
}

}  // namespace weft::gui
