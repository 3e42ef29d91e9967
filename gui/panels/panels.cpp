#include "gui/panels/panels.h"

#include <imgui.h>

#include <algorithm>
#include <cmath>

#include "gui/draw/painter.h"

namespace weft::gui {

void draw_panels(App& app) {
  constexpr float kStatusHeight = 26;
  apply_theme(app.theme);
  const ImVec2 size = ImGui::GetIO().DisplaySize;
  timeline::Rect area = {0, 0, size.x, size.y - kStatusHeight};
  draw_status_bar(app, {0, area.bottom, size.x, size.y});

  if (!app.runs().empty() || !app.store_error().empty()) {
    area.left = std::round(std::clamp(size.x * 0.2F, 170.0F, 320.0F));
    draw_run_list(app, {0, 0, area.left, area.bottom});
  }
  View* view = app.view();
  if (view == nullptr) return draw_notice(app, area);

  const model::Run& run = view->document().run;
  if (const float height = warnings_height(run, area.width()); height > 0) {
    draw_warnings(app, run, {area.left, area.bottom - height, area.right, area.bottom});
    area.bottom -= height;
  }
  draw_timeline(app, *view, area);
}

}  // namespace weft::gui
