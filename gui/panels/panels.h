#pragma once

#include "gui/state/places.h"

/// Each panel draws part of the App into an area and turns input there into the App's actions.
/// It begins its own ImGui window, with begin_panel().
namespace weft::gui {

/// Places the panels. Call it between ImGui::NewFrame() and ImGui::Render().
void draw_panels(App& app);

/// Returns the room that it leaves for the search box.
timeline::Rect draw_toolbar(App& app, const timeline::Rect& area);
void draw_run_list(App& app, const timeline::Rect& area);
void draw_timeline(App& app, View& view, const timeline::Rect& area);
/// The open run's, or in a comparison both runs', one above the other.
void draw_timelines(App& app, const timeline::Rect& area);
void draw_hang(App& app, HangView& hang, const timeline::Rect& area);
void draw_map(App& app, MapView& map, const timeline::Rect& area);
/// Says that only some ranks are loaded, and leads back to all.
void draw_ranks_notice(App& app, const timeline::Rect& area);
/// Stands in for the timeline: progress, an error, or how to get a first run.
void draw_notice(App& app, const timeline::Rect& area);
void draw_tabs(App& app, const timeline::Rect& area);
void draw_status_bar(App& app, const timeline::Rect& area);
/// The dialog that is open, if any, over all else.
void draw_dialog(App& app);

/// These draw into the current ImGui window: a name and a value on each line, within `width`, and
/// the bodies of two dialogs.
void put_facts(const App& app, const Facts& facts, float width);
void draw_help(App& app);
void draw_file_chooser(App& app);

void draw_search(App& app, View& view, const timeline::Rect& area);
void draw_findings(App& app, View& view, const timeline::Rect& area);
void draw_details(App& app, View& view, const timeline::Rect& area);
void draw_path(App& app, View& view, const timeline::Rect& area);
void draw_what_if(App& app, const timeline::Rect& area);
void draw_collectives(App& app, View& view, const timeline::Rect& area);
void draw_kernels(App& app, View& view, const timeline::Rect& area);
void draw_plots(App& app, View& view, const timeline::Rect& area);
void draw_differences(App& app, View& view, const timeline::Rect& area);

}  // namespace weft::gui
