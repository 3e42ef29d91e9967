#pragma once

#include "gui/state/app.h"

/// Each panel draws part of the App into an area and turns input there into the App's actions.
namespace weft::gui {

/// Places the panels. Call it between ImGui::NewFrame() and ImGui::Render().
void draw_panels(App& app);

void draw_run_list(App& app, const timeline::Rect& area);
void draw_timeline(App& app, View& view, const timeline::Rect& area);
/// Stands in for the timeline: progress, an error, or how to get a first run.
void draw_notice(App& app, const timeline::Rect& area);

/// The run's warnings. They take no room if there are none.
float warnings_height(const model::Run& run, float width);
void draw_warnings(const App& app, const model::Run& run, const timeline::Rect& area);

void draw_status_bar(App& app, const timeline::Rect& area);

}  // namespace weft::gui
