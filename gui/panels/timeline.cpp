#include <fmt/format.h>
#include <imgui.h>

#include <algorithm>
#include <cmath>

#include "gui/draw/fonts.h"
#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "gui/state/hover.h"
#include "profiler/timeline/axis.h"
#include "profiler/timeline/heading.h"
#include "profiler/timeline/labels.h"
#include "profiler/timeline/minimap.h"
#include "profiler/timeline/overlay.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

constexpr float kPanelMargin = 14;
constexpr float kDragThreshold = 4;
constexpr float kWheelPixels = 60;
constexpr double kWheelZoom = 1.3;
constexpr float kLowestWithMinimap = 240;
constexpr const char* kRowMenu = "row menu";

timeline::Frame frame_of(const View& view, const timeline::Rect& area,
                         const timeline::Theme& theme) {
  return {.area = area,
          .viewport = view.viewport(),
          .scroll_y = view.scroll_y(),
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
    view.scroll(-io.MouseWheel * kWheelPixels);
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

std::optional<timeline::Hit> hit_at_pointer(const View& view, const timeline::Frame& frame) {
  const ImVec2 pointer = ImGui::GetIO().MousePos;
  return timeline::hit_test(view.document().timeline, view.rows(), frame, pointer.x, pointer.y);
}

/// Of the last item.
void follow_buttons(View& view, const timeline::Frame& frame) {
  const ImGuiIO& io = ImGui::GetIO();
  if (ImGui::IsItemActive() && !ImGui::IsItemActivated() &&
      (io.KeyShift || ImGui::IsMouseDown(ImGuiMouseButton_Right))) {
    view.pan(-io.MouseDelta.x / frame.plot().width());
    view.scroll(-io.MouseDelta.y);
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
  const auto hit = hit_at_pointer(view, frame);
  hit ? view.click(*hit) : view.clear_selection();
}

void draw_row_menu(View& view, const timeline::Frame& frame) {
  if (!ImGui::BeginPopup(kRowMenu)) return;
  const ImVec2 at = ImGui::GetMousePosOnOpeningCurrentPopup();
  const auto hit = timeline::hit_test(view.document().timeline, view.rows(), frame, at.x, at.y);
  if (hit && hit->row.kind != timeline::RowKind::kHostHeading) {
    const bool is_strip = hit->row.kind == timeline::RowKind::kStrip;
    if (ImGui::MenuItem(view.is_pinned(hit->row) ? "Unpin" : "Pin to the top")) {
      view.toggle_pin(hit->row);
    }
    if (ImGui::MenuItem(is_strip ? "Hide this rank" : "Hide this track")) view.hide(hit->row);
    ImGui::Separator();
  }
  if (ImGui::MenuItem("Zoom to the selection", "F", false, !view.selection().empty())) {
    view.zoom_to_selection();
  }
  if (ImGui::MenuItem("Open all ranks")) view.open_all();
  if (ImGui::MenuItem("Fold all ranks")) view.fold_all();
  if (ImGui::MenuItem("Show hidden rows", nullptr, false, view.hidden_count() > 0)) {
    view.show_hidden();
  }
  ImGui::EndPopup();
}

void show_tooltip(const Hover& hover, const timeline::Theme& theme) {
  constexpr float kValueColumn = 120;
  constexpr float kWidth = 520;
  const auto cut = [](const std::string& text, float width, timeline::Font font) {
    return timeline::elide(text, width, font, text_width);
  };
  ImGui::BeginTooltip();
  put_text(cut(hover.title, kWidth, timeline::Font::kBold), theme.text, timeline::Font::kBold, -1);
  for (const auto& [name, value] : hover.facts) {
    put_text(name, theme.muted_text, timeline::Font::kBody, -1);
    ImGui::SameLine(kValueColumn);
    put_text(cut(value, kWidth - kValueColumn, timeline::Font::kBody), theme.text,
             timeline::Font::kBody, -1);
  }
  ImGui::EndTooltip();
}

void draw_hover(const View& view, const timeline::Frame& frame) {
  if (ImGui::IsItemActive() || !ImGui::IsItemHovered()) return;
  const auto hit = hit_at_pointer(view, frame);
  if (!hit) return;
  if (hit->event) paint({.boxes = {{hit->rect, {frame.theme.text.rgb, 60}}}}, frame.area);
  if (const auto hover = describe(view, *hit)) show_tooltip(*hover, frame.theme);
}

void paint_rows(const View& view, std::span<const timeline::Row> rows, const Selection& selection,
                const timeline::Frame& frame) {
  // Growing these is the dearest thing that a frame can do, and untouched room takes no memory.
  constexpr int kRoomForBoxes = 1 << 16;
  constexpr int kRoomForQuads = 2 * kRoomForBoxes;
  reserve_quads(kRoomForQuads);
  timeline::Scene body;
  body.boxes.reserve(kRoomForBoxes);
  timeline::lay_out_rows(view.document().timeline, rows, frame, body);
  paint(body, frame.area);
  timeline::Scene overlay;
  timeline::lay_out_selection(view.document().timeline, rows, selection, frame, overlay);
  paint(overlay, frame.plot());
}

/// The axis and the rows, which must be the last item.
void paint_plot(const View& view, const timeline::Frame& frame, const timeline::Rect& panel) {
  const Selection dragged = {.range = pending_range(frame)};
  const Selection& selection = dragged.range ? dragged : view.selection();
  timeline::Scene axis;
  timeline::lay_out_axis(frame, axis);
  if (selection.range) timeline::lay_out_range_length(*selection.range, frame, axis);
  paint(axis, panel);

  const auto pinned = timeline::pinned_rows(view.rows());
  paint_rows(view, std::span(view.rows()).subspan(pinned.size()), selection, frame);
  if (pinned.empty()) return;
  const timeline::Frame top = frame.for_pinned(pinned);
  paint_rows(view, pinned, selection, top);
  const timeline::Rect rule = {top.area.left, top.area.bottom, top.area.right, top.area.bottom + 2};
  paint({.boxes = {{rule, frame.theme.muted_text}}}, frame.area);
}

/// At the headline's right end. Returns where the headline must stop.
float draw_note(View& view, const timeline::Rect& page, const timeline::Theme& theme) {
  const bool has_hidden = view.hidden_count() > 0;
  if (!has_hidden && !view.document().is_analysing()) return page.right;
  const std::string note =
      has_hidden ? "Show " + std::to_string(view.hidden_count()) + " hidden" : "Aligning clocks…";
  const float left = page.right - text_width(note, timeline::Font::kBody) - 20;
  ImGui::SetCursorScreenPos({left, page.top + 3});
  if (!has_hidden) {
    put_text(note, theme.muted_text, timeline::Font::kBody, -1);
  } else if (ImGui::SmallButton(note.c_str())) {
    view.show_hidden();
  }
  return left - 8;
}

void follow_minimap(View& view, const timeline::Frame& map) {
  const timeline::Rect plot = map.plot();
  ImGui::SetCursorScreenPos({plot.left, plot.top});
  ImGui::InvisibleButton("minimap", {plot.width(), plot.height()});
  if (ImGui::IsItemActive()) view.center_on(map.viewport.time_at(pointer_fraction(map)));
  if (ImGui::IsItemHovered() && ImGui::GetIO().MouseWheel != 0) {
    view.zoom(std::pow(kWheelZoom, ImGui::GetIO().MouseWheel), 0.5);
  }
}

void paint_minimap(const View& view, const timeline::Frame& map) {
  timeline::Scene scene;
  timeline::lay_out_key(map.area, 2, map, scene);
  timeline::lay_out_minimap(map, view.viewport().window(), scene);
  paint(scene, map.area);
}

/// In the margin to the right of the rows.
void draw_scroll_bar(View& view, const timeline::Rect& rows, const timeline::Theme& theme) {
  const float shown = rows.height() / std::max(timeline::height_of(view.rows()), 1.0F);
  if (shown >= 1) return;
  ImGui::SetCursorScreenPos({rows.right, rows.top});
  ImGui::InvisibleButton("scroll", {kPanelMargin, rows.height()});
  if (ImGui::IsItemActive()) view.scroll(ImGui::GetIO().MouseDelta.y / shown);
  const float length = std::max(rows.height() * shown, 16.0F);
  const float top = std::min(rows.top + view.scroll_y() * shown, rows.bottom - length);
  ImGui::GetWindowDrawList()->AddRectFilled({rows.right + 5, top}, {rows.right + 11, top + length},
                                            packed(theme.host), 3);
}

}  // namespace

void draw_timeline(App& app, View& view, const timeline::Rect& area) {
  const timeline::Rect page = {area.left + kPanelMargin, area.top + 6, area.right - kPanelMargin,
                               area.bottom};
  const float minimap_top = page.top + timeline::kHeadlineHeight;
  const bool has_minimap = area.height() >= kLowestWithMinimap;
  timeline::Rect rows = page;
  rows.top = minimap_top + (has_minimap ? timeline::kMinimapHeight + 2 : -4) +
             timeline::axis_height(frame_of(view, page, app.theme));
  // Compare mode draws two views in a frame, so each has its own window.
  begin_panel(fmt::format("timeline {}", fmt::ptr(&view)).c_str(), area, app.theme.background);
  if (rows.height() < 1 || rows.width() <= timeline::kGutterWidth) return ImGui::End();
  view.set_height(rows.height());

  timeline::Frame heading = frame_of(view, page, app.theme);
  heading.area.right = draw_note(view, page, app.theme);
  timeline::Scene headline;
  timeline::lay_out_headline(view.document().timeline, heading, headline);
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

  const timeline::Frame frame = frame_of(view, rows, app.theme);
  if (has_minimap) paint_minimap(view, map);
  paint_plot(view, frame, area);
  draw_hover(view, frame);
  draw_row_menu(view, frame);
  ImGui::End();
}

}  // namespace weft::gui
