#include <fmt/format.h>
#include <imgui.h>

#include <algorithm>
#include <cmath>

#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"
#include "profiler/timeline/layout/axis.h"
#include "profiler/timeline/layout/heading.h"
#include "profiler/timeline/layout/minimap.h"
#include "profiler/timeline/layout/overlay.h"
#include "profiler/timeline/layout/path.h"
#include "profiler/timeline/plots/legend.h"

namespace weft::gui {
namespace {

constexpr float kPanelMargin = 14;
constexpr float kDragThreshold = 4;  // A hand moves a little during a click.
constexpr float kWheelPixels = 60;
constexpr double kWheelZoom = 1.3;
constexpr float kLowestWithMinimap = 240;  // In a lower panel the rows need its room.
constexpr const char* kRowMenu = "row menu";

timeline::Frame frame_of(const View& view, const Rect& area, const Theme& theme) {
  return {.area = area,
          .viewport = view.viewport(),
          .scroll_y = view.stack().scroll_y(),
          .pixel = 1 / ImGui::GetIO().DisplayFramebufferScale.x,
          .theme = theme,
          .measure = text_width,
          .landmarks = &view.landmarks(),
          .matches = &view.matches()};
}

double pointer_fraction(const timeline::Frame& frame) {
  return std::clamp(frame.fraction_at(ImGui::GetIO().MousePos.x), 0.0, 1.0);
}

void follow_wheel(View& view, const timeline::Frame& frame) {
  const ImGuiIO& io = ImGui::GetIO();
  if (io.KeyCtrl && io.MouseWheel != 0) {
    view.zoom(std::pow(kWheelZoom, io.MouseWheel), pointer_fraction(frame));
  } else {
    view.stack().scroll(-io.MouseWheel * kWheelPixels);
  }
  if (io.MouseWheelH != 0) view.pan(-io.MouseWheelH * kWheelPixels / frame.plot().width());
}

/// The time between where a button went down and the pointer, if that was a drag.
std::optional<analysis::Interval> dragged_range(const timeline::Frame& frame,
                                                ImGuiMouseButton button) {
  const ImGuiIO& io = ImGui::GetIO();
  const float moved = ImGui::GetMouseDragDelta(button, kDragThreshold).x;
  if (io.KeyShift || std::abs(moved) < kDragThreshold) return std::nullopt;
  const double from = std::clamp(frame.fraction_at(io.MousePos.x - moved), 0.0, 1.0);
  const double to = pointer_fraction(frame);
  if (from == to) return std::nullopt;
  return analysis::Interval{frame.viewport.time_at(std::min(from, to)),
                            frame.viewport.time_at(std::max(from, to))};
}

/// What the last item's drag would select or zoom to, were it to end now.
std::optional<analysis::Interval> pending_range(const timeline::Frame& frame) {
  if (!ImGui::IsItemActive()) return std::nullopt;
  return dragged_range(frame, ImGui::IsMouseDown(ImGuiMouseButton_Middle) ? ImGuiMouseButton_Middle
                                                                          : ImGuiMouseButton_Left);
}

bool was_clicked(ImGuiMouseButton button) {
  const ImVec2 moved = ImGui::GetMouseDragDelta(button, kDragThreshold);
  return ImGui::IsMouseReleased(button) && moved.x == 0 && moved.y == 0;
}

std::optional<timeline::Hit> hit_at(const View& view, const timeline::Frame& frame, ImVec2 at) {
  return timeline::hit_test(view.stack().rows(), frame, at.x, at.y);
}

/// Of the last item.
void follow_buttons(View& view, const timeline::Frame& frame) {
  const ImGuiIO& io = ImGui::GetIO();
  if (ImGui::IsItemActive() && !ImGui::IsItemActivated() &&
      (io.KeyShift || ImGui::IsMouseDown(ImGuiMouseButton_Right))) {
    view.pan(-io.MouseDelta.x / frame.plot().width());
    view.stack().scroll(-io.MouseDelta.y);
  }
  if (!ImGui::IsItemDeactivated()) return;
  if (was_clicked(ImGuiMouseButton_Right)) return ImGui::OpenPopup(kRowMenu);
  if (ImGui::IsMouseReleased(ImGuiMouseButton_Middle)) {
    if (const auto range = dragged_range(frame, ImGuiMouseButton_Middle)) view.zoom_to(*range);
  }
  if (!ImGui::IsMouseReleased(ImGuiMouseButton_Left) || io.KeyShift) return;
  if (const auto range = dragged_range(frame, ImGuiMouseButton_Left)) {
    return view.select_range(*range);
  }
  const auto hit = hit_at(view, frame, io.MousePos);
  hit ? view.click(*hit) : view.clear_selection();
}

void draw_row_menu(View& view, const timeline::Frame& frame) {
  if (!ImGui::BeginPopup(kRowMenu)) return;
  RowStack& stack = view.stack();
  const auto hit = hit_at(view, frame, ImGui::GetMousePosOnOpeningCurrentPopup());
  if (hit && hit->row.kind != timeline::RowKind::kHostHeading) {
    const timeline::RowKey key = hit->row.key();
    if (ImGui::MenuItem(stack.is_pinned(key) ? "Unpin" : "Pin to the top")) stack.toggle_pin(key);
    if (ImGui::MenuItem(key.track ? "Hide this track" : "Hide this rank")) stack.hide(key);
    ImGui::Separator();
  }
  if (ImGui::MenuItem("Zoom to the selection", "F", false, !view.selection().empty())) {
    view.zoom_to_selection();
  }
  if (ImGui::MenuItem("Open all ranks")) stack.open_all();
  if (ImGui::MenuItem("Fold all ranks")) stack.fold_all();
  if (ImGui::MenuItem("Show hidden rows", nullptr, false, stack.hidden_count() > 0)) {
    stack.show_hidden();
  }
  ImGui::EndPopup();
}

void draw_hover(const App& app, const View& view, const timeline::Frame& frame) {
  constexpr float kWidth = 520;
  if (ImGui::IsItemActive() || !ImGui::IsItemHovered()) return;
  const auto hit = hit_at(view, frame, ImGui::GetIO().MousePos);
  if (!hit) return;
  if (hit->event) paint({.boxes = {{hit->rect, {frame.theme.text.rgb, 60}}}}, frame.area);
  const Details hover = describe_hit(view, *hit);
  if (hover.facts.empty()) return;
  ImGui::BeginTooltip();
  put_line(hover.title, app.theme.text, Font::kBold, kWidth);
  put_facts(app, hover.facts, kWidth);
  ImGui::EndTooltip();
}

void paint_rows(std::span<const timeline::Row> rows, const Selection& selection,
                const timeline::Frame& frame) {
  // Growing these is the slowest thing that a frame can do, and untouched room takes no memory.
  constexpr int kRoomForBoxes = 1 << 16;
  constexpr int kRoomForQuads = 2 * kRoomForBoxes;
  reserve_quads(kRoomForQuads);
  Scene body;
  body.boxes.reserve(kRoomForBoxes);
  timeline::lay_out_rows(rows, frame, body);
  paint(body, frame.area);
  Scene path;
  timeline::lay_out_path(rows, frame, path);
  paint(path, frame.plot());
  Scene overlay;
  timeline::lay_out_selection(rows, selection, frame, overlay);
  paint(overlay, frame.plot());
}

/// The axis and the rows, which must be the last item.
void paint_plot(const View& view, const timeline::Frame& frame, const Rect& panel) {
  const Selection dragged = {.range = pending_range(frame)};
  const Selection& selection = dragged.range ? dragged : view.selection();
  Scene axis;
  timeline::lay_out_axis(frame, axis);
  if (selection.range) timeline::lay_out_range_length(*selection.range, frame, axis);
  paint(axis, panel);

  const auto pinned = timeline::pinned_rows(view.stack().rows());
  paint_rows(std::span(view.stack().rows()).subspan(pinned.size()), selection, frame);
  if (pinned.empty()) return;
  const timeline::Frame top = frame.for_pinned(pinned);
  paint_rows(pinned, selection, top);
  const Rect rule = {top.area.left, top.area.bottom, top.area.right, top.area.bottom + 2};
  paint({.boxes = {{rule, frame.theme.muted_text}}}, frame.area);
}

/// At the headline's right end. Returns where the headline must stop.
float draw_note(View& view, const Rect& page, const Theme& theme) {
  const bool has_hidden = view.stack().hidden_count() > 0;
  if (!has_hidden && !view.document().is_analysing()) return page.right;
  const std::string note = has_hidden
                               ? "Show " + std::to_string(view.stack().hidden_count()) + " hidden"
                               : "Aligning clocks…";
  const float left = page.right - text_width(note, Font::kBody) - 20;
  ImGui::SetCursorScreenPos({left, page.top + 3});
  if (!has_hidden) {
    put_text(note, theme.muted_text, Font::kBody, -1);
  } else if (ImGui::SmallButton(note.c_str())) {
    view.stack().show_hidden();
  }
  return left - 8;
}

void follow_minimap(View& view, const timeline::Frame& map) {
  const Rect plot = map.plot();
  ImGui::SetCursorScreenPos({plot.left, plot.top});
  ImGui::InvisibleButton("minimap", {plot.width(), plot.height()});
  if (ImGui::IsItemActive()) view.center_on(map.viewport.time_at(pointer_fraction(map)));
  if (ImGui::IsItemHovered() && ImGui::GetIO().MouseWheel != 0) {
    view.zoom(std::pow(kWheelZoom, ImGui::GetIO().MouseWheel), 0.5);
  }
}

void paint_minimap(const View& view, const timeline::Frame& map) {
  Scene scene;
  const Rect gutter = {map.area.left, map.area.top, map.plot().left, map.area.bottom};
  lay_out_legend(legend_of(view.landmarks(), map.theme), {gutter, map.theme, text_width}, scene);
  timeline::lay_out_minimap(map, view.viewport().window(), scene);
  paint(scene, map.area);
}

/// In the margin to the right of the rows.
void draw_scroll_bar(View& view, const Rect& rows, const Theme& theme) {
  const float shown = rows.height() / std::max(timeline::height_of(view.stack().rows()), 1.0F);
  if (shown >= 1) return;
  ImGui::SetCursorScreenPos({rows.right, rows.top});
  ImGui::InvisibleButton("scroll", {kPanelMargin, rows.height()});
  if (ImGui::IsItemActive()) view.stack().scroll(ImGui::GetIO().MouseDelta.y / shown);
  const float length = std::max(rows.height() * shown, 16.0F);
  const float top = std::min(rows.top + view.stack().scroll_y() * shown, rows.bottom - length);
  ImGui::GetWindowDrawList()->AddRectFilled({rows.right + 5, top}, {rows.right + 11, top + length},
                                            packed(theme.host), 3);
}

}  // namespace

void draw_timeline(App& app, View& view, const Rect& area) {
  const Rect page = {area.left + kPanelMargin, area.top + 6, area.right - kPanelMargin,
                     area.bottom};
  const float minimap_top = page.top + timeline::kHeadlineHeight;
  const bool has_minimap = area.height() >= kLowestWithMinimap;
  Rect rows = page;
  rows.top = minimap_top + (has_minimap ? timeline::kMinimapHeight + 2 : -4) +
             timeline::axis_height(frame_of(view, page, app.theme));
  // Compare mode draws two views in a frame, so each has its own window.
  begin_panel(fmt::format("timeline {}", fmt::ptr(&view)).c_str(), area, app.theme.background);
  if (rows.height() < 1 || rows.width() <= timeline::kGutterWidth) return ImGui::End();
  view.set_height(rows.height());

  timeline::Frame heading = frame_of(view, page, app.theme);
  heading.area.right = draw_note(view, page, app.theme);
  Scene headline;
  timeline::lay_out_headline(heading, headline);
  paint(headline, area);
  draw_scroll_bar(view, rows, app.theme);
  const timeline::Frame map = timeline::minimap_frame(frame_of(view, rows, app.theme), minimap_top);
  if (has_minimap) follow_minimap(view, map);

  ImGui::SetCursorScreenPos({rows.left, rows.top});
  ImGui::InvisibleButton("rows", {rows.width(), rows.height()},
                         ImGuiButtonFlags_MouseButtonLeft | ImGuiButtonFlags_MouseButtonRight |
                             ImGuiButtonFlags_MouseButtonMiddle);
  const timeline::Frame before_input = frame_of(view, rows, app.theme);
  if (ImGui::IsItemHovered()) {
    app.zoom_anchor = pointer_fraction(before_input);
    follow_wheel(view, before_input);
  } else if (!ImGui::IsAnyItemHovered()) {
    app.zoom_anchor = 0.5;
  }
  follow_buttons(view, before_input);

  timeline::Frame frame = frame_of(view, rows, app.theme);
  frame.path = app.session.lit_path(view);
  if (has_minimap) paint_minimap(view, map);
  paint_plot(view, frame, area);
  draw_hover(app, view, frame);
  draw_row_menu(view, frame);
  ImGui::End();
}

}  // namespace weft::gui
