#include <imgui.h>

#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"

namespace weft::gui {

void draw_collectives(App& app, View& view, const timeline::Rect& area) {
  begin_page("collectives", app, area);
  if (report_or_placeholder(app, view) != nullptr) {
    Inspector& inspector = app.session.inspector();
    if (inspector.collectives().size() == 0) {
      put_placeholder(app, "No collectives in this run",
                      "NCCL kernels, Gloo calls and weft's own ops are listed here, matched across "
                      "ranks. To count other kernels as communication, open the run with --comm.");
    } else if (const auto row = put_table("collectives", app, inspector.collectives(),
                                          view.selection().collective)) {
      inspector.show_collective(*row);
    }
  }
  ImGui::End();
}

void draw_kernels(App& app, View& view, const timeline::Rect& area) {
  begin_page("kernels", app, area);
  if (report_or_placeholder(app, view) != nullptr) {
    Inspector& inspector = app.session.inspector();
    if (inspector.kernels().size() == 0) {
      put_placeholder(app, "No kernels in this run",
                      "Kernels, copies and host operators are totalled here. Record the trace with "
                      "GPU activity on, or run a benchmark without --no-trace.");
    } else if (const auto row =
                   put_table("kernels", app, inspector.kernels(), inspector.selected_kernel())) {
      inspector.show_kernel(*row);
    }
  }
  ImGui::End();
}

}  // namespace weft::gui
