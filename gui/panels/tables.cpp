#include <imgui.h>

#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"

namespace weft::gui {

void draw_path(App& app, View& view, const timeline::Rect& area) {
  begin_page("path", app, area);
  const analysis::Report* report = report_or_placeholder(app, view);
  if (report != nullptr && report->path.segments.empty()) {
    put_placeholder(app, "No critical path", "The run has no whole step, nor any work.");
  } else if (report != nullptr) {
    PathTables& tables = app.session.inspector().path();
    ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {0, 1});
    ImGui::AlignTextToFramePadding();
    put_text("The critical path by", app.theme.muted_text, Font::kBody, -1);
    for (std::size_t i = 0; i < kPathTableNames.size(); ++i) {
      ImGui::SameLine();
      const auto which = static_cast<PathTable>(i);
      if (ImGui::RadioButton(kPathTableNames[i], tables.chosen() == which)) tables.choose(which);
    }
    ImGui::PopStyleVar();
    const char* name = kPathTableNames.at(static_cast<std::size_t>(tables.chosen()));
    ImGui::PushID("tables");
    if (const auto row = put_table(name, app, tables.table(), tables.shown_row())) {
      tables.show_row(*row);
      app.session.lights_path = true;
    }
    ImGui::PopID();
  }
  ImGui::End();
}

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
