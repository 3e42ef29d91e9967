#include "gui/state/places.h"

#include <algorithm>
#include <cmath>

namespace weft::gui {
namespace {

constexpr float kToolbarHeight = 40;
constexpr float kStatusHeight = 26;
constexpr float kRanksNoticeHeight = 36;
constexpr float kTabsHeight = 30;
constexpr float kNarrowestRuns = 190;
constexpr float kNarrowestMiddle = 640;
constexpr float kLowestDock = kTabsHeight + 70;
constexpr float kLowestMiddle = 190;

float allowed_runs_width(float wanted, float width) {
  return std::round(std::max(std::min(wanted, width - kNarrowestMiddle), kNarrowestRuns));
}

float allowed_dock_height(float wanted, float room) {
  return std::round(std::max(std::min(wanted, room - kLowestMiddle), kLowestDock));
}

}  // namespace

Places place_panels(App& app, float width, float height) {
  Places places;
  places.toolbar = {0, 0, width, kToolbarHeight};
  places.status = {0, height - kStatusHeight, width, height};
  timeline::Rect& middle = places.middle;
  middle = {0, kToolbarHeight, width, places.status.top};
  if (app.settings.runs_open && !app.runs.is_blank()) {
    middle.left = allowed_runs_width(app.settings.runs_width, width);
    places.runs = {0, middle.top, middle.left, middle.bottom};
  }
  if (app.view() == nullptr) return places;
  const float room = middle.height();
  if (app.session.open_view().document().lacks_ranks) {
    places.notice = {middle.left, middle.top, width, middle.top + kRanksNoticeHeight};
    middle.top = places.notice.bottom;
  }
  middle.bottom -= app.settings.dock_open
                       ? allowed_dock_height(room * app.settings.dock_share, room)
                       : kTabsHeight;
  places.tabs = {middle.left, middle.bottom, width, middle.bottom + kTabsHeight};
  places.page = {middle.left, places.tabs.bottom, width, places.status.top};
  return places;
}

void drag_runs_edge(App& app, const Places& places, float x) {
  app.settings.runs_width = allowed_runs_width(x, places.toolbar.width());
}

void drag_dock_edge(App& app, const Places& places, float y) {
  const float room = places.status.top - places.toolbar.bottom;
  app.settings.dock_share = allowed_dock_height(places.status.top - y, room) / room;
}

}  // namespace weft::gui
