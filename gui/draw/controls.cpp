#include "gui/draw/controls.h"

#include <imgui.h>

#include <cstring>
#include <numbers>

#include "profiler/timeline/labels.h"

namespace weft::gui {
namespace {

int resize_text_box(ImGuiInputTextCallbackData* data) {
  auto& text = *static_cast<std::string*>(data->UserData);
  text.resize(data->BufTextLen);
  data->Buf = text.data();
  return 0;
}

}  // namespace

void paint_icon(Icon icon, float middle_x, float middle_y, Color color) {
  const ImVec2 middle = {middle_x, middle_y};
  constexpr float kStroke = 1.4F;
  constexpr float kQuarterTurn = std::numbers::pi_v<float> / 2;
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const ImU32 ink = packed(color);
  const auto at = [&](float x, float y) { return ImVec2(middle.x + x, middle.y + y); };
  if (icon == Icon::kSidebar) {
    list.AddRect(at(-8, -6), at(8, 7), ink, 2, 0, kStroke);
    list.AddRectFilled(at(-7, -5), at(-2, 6), ink);
  } else if (icon == Icon::kTheme) {
    list.AddCircle(middle, 7, ink, 32, kStroke);
    list.PathArcTo(middle, 7, -kQuarterTurn, kQuarterTurn, 16);
    list.PathFillConvex(ink);
  } else if (icon == Icon::kHelp) {
    paint({.texts = {{middle.x, middle.y + 1, "?", color, Font::kBold, timeline::Align::kCenter}}},
          last_item_rect());
    list.AddCircle(middle, 8.5F, ink, 32, kStroke);
  } else if (icon == Icon::kMore) {
    for (const float x : {-5.0F, 0.0F, 5.0F}) list.AddCircleFilled(at(x, 0), 1.5F, ink, 12);
  } else {
    const float tip = icon == Icon::kUp ? -2.5F : 2.5F;
    for (const ImVec2 point : {at(-5, -tip), at(0, tip), at(5, -tip)}) list.PathLineTo(point);
    list.PathStroke(ink, 0, kStroke);
  }
}

Rect last_item_rect() {
  const ImVec2 from = ImGui::GetItemRectMin();
  const ImVec2 to = ImGui::GetItemRectMax();
  return {from.x, from.y, to.x, to.y};
}

bool flat_button(const char* label, const char* tip, bool enabled, float width) {
  ImGui::PushStyleColor(ImGuiCol_Button, 0U);
  ImGui::BeginDisabled(!enabled);
  const bool pressed = ImGui::Button(label, {width, 0});
  ImGui::EndDisabled();
  ImGui::PopStyleColor();
  if (ImGui::IsItemHovered()) ImGui::SetTooltip("%s", tip);
  return pressed;
}

bool toggle_button(const char* label, const char* tip, bool& is_on, const Theme& theme,
                   bool is_flat) {
  const ImU32 off_face = is_flat ? 0U : ImGui::GetColorU32(ImGuiCol_Button);
  ImGui::PushStyleColor(ImGuiCol_Button,
                        is_on ? packed(timeline::mix(theme.panel, theme.path, 0.2F)) : off_face);
  ImGui::PushStyleColor(ImGuiCol_Text, packed(is_on ? theme.path : theme.text));
  const bool pressed = ImGui::Button(label);
  ImGui::PopStyleColor(2);
  if (ImGui::IsItemHovered()) ImGui::SetTooltip("%s", tip);
  is_on = is_on != pressed;
  return pressed;
}

bool icon_button(Icon icon, const char* tip, const Theme& theme) {
  ImGui::PushID(static_cast<int>(icon));
  const bool pressed = flat_button("##icon", tip, true, 28);
  ImGui::PopID();
  const Rect area = last_item_rect();
  paint_icon(icon, (area.left + area.right) / 2, (area.top + area.bottom) / 2, theme.muted_text);
  return pressed;
}

bool main_button(const char* label, Color color) {
  const Color white = {0xFFFFFF};
  ImGui::PushStyleColor(ImGuiCol_Text, packed(white));
  ImGui::PushStyleColor(ImGuiCol_Button, packed(color));
  ImGui::PushStyleColor(ImGuiCol_ButtonHovered, packed(timeline::mix(color, white, 0.12F)));
  ImGui::PushStyleColor(ImGuiCol_ButtonActive, packed(timeline::mix(color, {0}, 0.15F)));
  const bool pressed = ImGui::Button(label);
  ImGui::PopStyleColor(4);
  return pressed;
}

bool text_box(const char* id, const char* hint, std::string& text, float width) {
  ImGui::SetNextItemWidth(width);
  return ImGui::InputTextWithHint(
      id, hint, text.data(), text.capacity() + 1,
      ImGuiInputTextFlags_CallbackResize | ImGuiInputTextFlags_EnterReturnsTrue, resize_text_box,
      &text);
}

int choice_box(const char* id, const char* shown, std::span<const char* const> names, float width) {
  ImGui::SetNextItemWidth(width);
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const ImVec4 ink = ImGui::GetStyleColorVec4(ImGuiCol_TextDisabled);
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const bool is_open =
      ImGui::BeginCombo(id, shown, ImGuiComboFlags_NoArrowButton | ImGuiComboFlags_HeightLarge);
  const ImVec2 tip = {corner.x + width - 12, corner.y + ImGui::GetFrameHeight() / 2 + 3};
  list.AddTriangleFilled({tip.x - 4, tip.y - 5}, {tip.x + 4, tip.y - 5}, tip,
                         ImGui::ColorConvertFloat4ToU32(ink));
  if (!is_open) return -1;
  int picked = -1;
  for (int i = 0; i < std::ssize(names); ++i) {
    ImGui::PushID(i);
    if (ImGui::Selectable(names[i], std::strcmp(names[i], shown) == 0)) picked = i;
    ImGui::PopID();
  }
  ImGui::EndCombo();
  return picked;
}

bool list_line(const std::string& text, const std::string& note, bool selected, const Theme& theme,
               float indent) {
  ImGui::PushID(text.data(), text.data() + text.size());
  const bool pressed = ImGui::Selectable("##line", selected, 0, {0, 19});
  ImGui::PopID();
  const Rect area = last_item_rect();
  const float y = (area.top + area.bottom) / 2 + 1;
  const float room = area.width() - indent - 24 - text_width(note, Font::kSmall);
  paint({.texts = {{area.left + indent, y, timeline::elide(text, room, Font::kBody, text_width),
                    theme.text, Font::kBody},
                   {area.right - 12, y, note, theme.muted_text, Font::kSmall,
                    timeline::Align::kRight}}},
        area);
  return pressed;
}

}  // namespace weft::gui
