#include <imgui.h>

#include <algorithm>
#include <cmath>

#include "gui/draw/fonts.h"
#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "gui/state/hover.h"
#include "profiler/timeline/heading.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

constexpr float kPanelMargin = 16;
constexpr float kDragThreshold = 4;
constexpr float kWheelPixels = 60;
constexpr double kWheelZoom = 1.3;

timeline::Frame frame_of(const View& view, const timeline::Rect& area,
                         const timeline::Theme& theme) {
  return {.area = area,
          .viewport = view.viewport(),
          .scroll_y = view.scroll_y(),
          .pixel = 1 / ImGui::GetIO().DisplayFramebufferScale.x,
          .theme = theme,
          .measure = text_width};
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

/// The time between where the left button went down and the pointer, if that was a drag.
std::optional<analysis::Interval> dragged_range(const timeline::Frame& frame) {
  const ImGuiIO& io = ImGui::GetIO();
  const float moved = ImGui::GetMouseDragDelta(ImGuiMouseButton_Left, kDragThreshold).x;
  if (io.KeyShift || std::abs(moved) < kDragThreshold) return std::nullopt;
  const double from = std::clamp(frame.fraction_at(io.MousePos.x - moved), 0.0, 1.0);
  const double to = pointer_fraction(frame);
  if (from == to) return std::nullopt;
  return analysis::Interval{frame.viewport.time_at(std::min(from, to)),
                            frame.viewport.time_at(std::max(from, to))};
}

std::optional<timeline::Hit> hit_at_pointer(const View& view, const timeline::Frame& frame) {
  const ImVec2 pointer = ImGui::GetIO().MousePos;
  return timeline::hit_test(view.document().timeline, view.rows(), frame, pointer.x, pointer.y);
}

/// Of the last item.
void follow_buttons(View& view, const timeline::Frame& frame) {
  const ImGuiIO& io = ImGui::GetIO();
  if (ImGui::IsItemActive() && !ImGui::IsItemActivated() &&
      (io.KeyShift || !ImGui::IsMouseDown(ImGuiMouseButton_Left))) {
    view.pan(-io.MouseDelta.x / frame.plot().width());
    view.scroll(-io.MouseDelta.y);
  }
  if (!ImGui::IsItemDeactivated() || !ImGui::IsMouseReleased(ImGuiMouseButton_Left)) return;
  if (const auto range = dragged_range(frame)) return view.zoom_to(*range);
  if (const auto hit = hit_at_pointer(view, frame); hit && !io.KeyShift) view.toggle(hit->row);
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

void add_pointer_marks(const View& view, const timeline::Frame& frame, timeline::Scene& scene) {
  if (ImGui::IsItemActive()) {
    const auto range = dragged_range(frame);
    if (!range) return;
    scene.boxes.push_back({{frame.x_of(range->start_ns), frame.area.top, frame.x_of(range->end_ns),
                            frame.area.bottom},
                           {frame.theme.text.rgb, 50}});
    show_tooltip({model::format_duration(range->length_ns())}, frame.theme);
  } else if (const auto hit = ImGui::IsItemHovered() ? hit_at_pointer(view, frame) : std::nullopt) {
    if (hit->event) scene.boxes.push_back({hit->rect, {frame.theme.text.rgb, 60}});
    if (const auto hover = describe(view, *hit)) show_tooltip(*hover, frame.theme);
  }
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
  const timeline::Timeline& lanes = view.document().timeline;
  const timeline::Rect page = {area.left + kPanelMargin, area.top + kPanelMargin,
                               area.right - kPanelMargin, area.bottom};
  timeline::Rect rows = page;
  rows.top += timeline::kHeadingHeight + timeline::kAxisHeight;
  if (rows.height() < 1 || rows.width() <= timeline::kGutterWidth) return;
  view.set_height(rows.height());

  begin_panel("timeline", area, app.theme.background);
  draw_scroll_bar(view, rows, app.theme);
  ImGui::SetCursorScreenPos({rows.left, rows.top});
  ImGui::InvisibleButton("rows", {rows.width(), rows.height()},
                         ImGuiButtonFlags_MouseButtonLeft | ImGuiButtonFlags_MouseButtonRight |
                             ImGuiButtonFlags_MouseButtonMiddle);
  const timeline::Frame before_input = frame_of(view, rows, app.theme);
  app.zoom_anchor = ImGui::IsItemHovered() ? pointer_fraction(before_input) : 0.5;
  if (ImGui::IsItemHovered()) follow_wheel(view, before_input);
  follow_buttons(view, before_input);

  const timeline::Frame frame = frame_of(view, rows, app.theme);
  timeline::Scene top;
  timeline::lay_out_heading(lanes, analysis::kAllTime, frame_of(view, page, app.theme), top);
  timeline::lay_out_axis(frame, top);
  paint(top, area);
  timeline::Scene body;
  timeline::lay_out_rows(lanes, view.rows(), frame, body);
  add_pointer_marks(view, frame, body);
  paint(body, rows);
  ImGui::End();
}

}  // namespace weft::gui
