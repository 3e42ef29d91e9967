#pragma once

#include "gui/state/app.h"

namespace weft::gui {

/// Where the panels go. One that is not shown has an empty area.
struct Places {
  timeline::Rect toolbar;
  timeline::Rect runs;
  timeline::Rect notice;  ///< Empty unless only some ranks are loaded.
  timeline::Rect middle;  ///< The timeline, or the notice that stands in for it.
  timeline::Rect tabs;
  timeline::Rect page;  ///< Of the chosen tab.
  timeline::Rect status;
};

Places place_panels(App& app, float width, float height);

/// Drags the edges of the run browser and of the dock, as far as leaves the timeline its room.
void drag_runs_edge(App& app, const Places& places, float x);
void drag_dock_edge(App& app, const Places& places, float y);

}  // namespace weft::gui
