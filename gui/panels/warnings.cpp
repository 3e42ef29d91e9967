#include <imgui.h>

#include <algorithm>

#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "profiler/timeline/heading.h"

namespace weft::gui {
namespace {

constexpr float kWarningsPadding = 8;
constexpr float kTallestWarnings = 84;

std::string all_warnings(const model::Run& run) {
  std::string text;
  for (const model::Warning& warning : run.warnings) {
    text.append(text.empty() ? "" : "\n").append(timeline::describe_warning(warning));
  }
  return text;
}

}  // namespace

float warnings_height(const model::Run& run, float width) {
  if (run.warnings.empty()) return 0;
  const ImVec2 size =
      ImGui::CalcTextSize(all_warnings(run).c_str(), nullptr, false, width - 2 * kWarningsPadding);
  return std::min(size.y + 2 * kWarningsPadding, kTallestWarnings);
}

void draw_warnings(const App& app, const model::Run& run, const timeline::Rect& area) {
  const timeline::Color tint = timeline::mix(app.theme.background, timeline::kExposedColor, 0.08F);
  begin_panel("warnings", area, tint, kWarningsPadding);
  put_text(all_warnings(run), app.theme.alert_text);
  ImGui::End();
}

}  // namespace weft::gui
