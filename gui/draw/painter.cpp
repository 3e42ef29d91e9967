#include "gui/draw/painter.h"

#include <algorithm>
#include <cmath>

#include "gui/draw/fonts.h"
#include "gui/draw/imgui_compat.h"

namespace weft::gui {
namespace {

/// The lines x + y = n * kHatchPitch, so that neighbouring boxes share one pattern.
void paint_hatching(const timeline::Box& box, ImDrawList& list) {
  constexpr float kThickness = 1.2F;
  const timeline::Rect& rect = box.rect;
  timeline::Color color = timeline::kHatchColor;
  color.alpha = static_cast<std::uint8_t>(color.alpha * box.color.alpha / 255);
  const ImVec2 uv = ImGui::GetFontTexUvWhitePixel();
  const auto first = static_cast<int>(std::ceil((rect.left + rect.top) / timeline::kHatchPitch));
  for (int line = first;; ++line) {
    const float sum = static_cast<float>(line) * timeline::kHatchPitch;
    const float left = std::max(rect.left, sum + kThickness - rect.bottom);
    const float right = std::min(rect.right, sum - rect.top);
    if (left >= rect.right) return;
    list.PrimReserve(6, 4);
    list.PrimQuadUV({left, sum - left}, {right, sum - right}, {right, sum - right + kThickness},
                    {left, sum - left + kThickness}, uv, uv, uv, uv, packed(color));
  }
}

void paint_text(const timeline::Text& text, ImDrawList& list) {
  ImFont* font = font_for(text.font);
  const float size = compat::size_of(*font);
  float x = text.x;
  if (text.align == timeline::Align::kCenter) x -= text_width(text.text, text.font) / 2;
  if (text.align == timeline::Align::kRight) x -= text_width(text.text, text.font);
  list.AddText(font, size, {std::round(x), std::floor(text.middle_y - size / 2) - 1},
               packed(text.color), text.text.c_str());
}

ImVec4 as_floats(timeline::Color color) { return ImGui::ColorConvertU32ToFloat4(packed(color)); }

}  // namespace

std::uint32_t packed(timeline::Color color) {
  return IM_COL32(color.rgb >> 16, (color.rgb >> 8) & 0xFF, color.rgb & 0xFF, color.alpha);
}

void paint(const timeline::Scene& scene, const timeline::Rect& clip) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.PushClipRect({clip.left, clip.top}, {clip.right, clip.bottom}, true);
  for (const timeline::Box& box : scene.boxes) {
    list.AddRectFilled({box.rect.left, box.rect.top}, {box.rect.right, box.rect.bottom},
                       packed(box.color));
    if (box.hatched) paint_hatching(box, list);
  }
  for (const timeline::Text& text : scene.texts) paint_text(text, list);
  list.PopClipRect();
}

void apply_theme(const timeline::Theme& theme) {
  ImGuiStyle& style = ImGui::GetStyle();
  style.WindowBorderSize = 0;
  style.WindowMinSize = {1, 1};
  style.WindowPadding = {10, 8};
  style.FrameRounding = 4;
  style.ScrollbarSize = 10;
  const auto tinted = [&](float amount) {
    return as_floats(timeline::mix(theme.panel, timeline::kComputeColor, amount));
  };
  ImVec4* colors = style.Colors;
  colors[ImGuiCol_Text] = as_floats(theme.text);
  colors[ImGuiCol_PopupBg] = as_floats(theme.background);
  colors[ImGuiCol_Border] = colors[ImGuiCol_ScrollbarGrab] = as_floats(theme.host);
  colors[ImGuiCol_FrameBg] = colors[ImGuiCol_Button] = as_floats(theme.grid);
  colors[ImGuiCol_ScrollbarBg] = as_floats(theme.panel);
  colors[ImGuiCol_Header] = tinted(0.16F);
  colors[ImGuiCol_HeaderHovered] = colors[ImGuiCol_ButtonHovered] = tinted(0.22F);
  colors[ImGuiCol_HeaderActive] = colors[ImGuiCol_ButtonActive] = tinted(0.3F);
  colors[ImGuiCol_PlotHistogram] = tinted(1);
}

void begin_panel(const char* name, const timeline::Rect& area, timeline::Color background,
                 float padding) {
  ImGui::SetNextWindowPos({area.left, area.top});
  ImGui::SetNextWindowSize({area.width(), area.height()});
  ImGui::PushStyleColor(ImGuiCol_WindowBg, packed(background));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {padding, padding});
  ImGui::Begin(name, nullptr,
               ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoResize | ImGuiWindowFlags_NoMove);
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();
}

void put_text(const std::string& text, timeline::Color color, timeline::Font font, float wrap_x) {
  compat::push_font(font_for(font));
  ImGui::PushStyleColor(ImGuiCol_Text, packed(color));
  ImGui::PushTextWrapPos(wrap_x);
  ImGui::TextUnformatted(text.c_str());
  ImGui::PopTextWrapPos();
  ImGui::PopStyleColor();
  ImGui::PopFont();
}

}  // namespace weft::gui
