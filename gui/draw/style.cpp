#include <imgui.h>

#include "gui/draw/painter.h"

namespace weft::gui {
namespace {

void apply_sizes(ImGuiStyle& style) {
  style.WindowBorderSize = 0;
  style.WindowMinSize = {1, 1};
  style.WindowPadding = {10, 8};
  style.FramePadding = {8, 5};
  style.ItemSpacing = {8, 5};
  style.CellPadding = {8, 3};
  style.FrameRounding = 5;
  style.PopupRounding = 6;
  style.GrabRounding = 4;
  style.ScrollbarSize = 11;
  style.AntiAliasedLinesUseTex = false;  // Those lines blur when the window is scaled.
}

}  // namespace

void apply_style(const Theme& theme) {
  ImGuiStyle& style = ImGui::GetStyle();
  apply_sizes(style);
  const auto set = [&](Color color, std::initializer_list<ImGuiCol> uses) {
    for (const ImGuiCol use : uses) {
      style.Colors[use] = ImGui::ColorConvertU32ToFloat4(packed(color));
    }
  };
  const Color accent = theme.accent;
  const auto tinted = [&](float amount) { return timeline::mix(theme.panel, accent, amount); };
  set(theme.text, {ImGuiCol_Text});
  set(theme.muted_text,
      {ImGuiCol_TextDisabled, ImGuiCol_ScrollbarGrabHovered, ImGuiCol_ScrollbarGrabActive});
  set(theme.background, {ImGuiCol_WindowBg});
  set(theme.popup, {ImGuiCol_PopupBg});
  set(theme.host, {ImGuiCol_Border, ImGuiCol_ScrollbarGrab});
  set(theme.grid,
      {ImGuiCol_Button, ImGuiCol_Separator, ImGuiCol_TableBorderLight, ImGuiCol_TableBorderStrong});
  set(timeline::mix(theme.idle, theme.grid, 0.6F), {ImGuiCol_FrameBg});
  set(theme.panel, {ImGuiCol_TableHeaderBg});
  set({theme.text.rgb, 7}, {ImGuiCol_TableRowBgAlt});
  set({0, 0}, {ImGuiCol_ScrollbarBg, ImGuiCol_ModalWindowDimBg, ImGuiCol_TableRowBg});
  set(tinted(0.12F), {ImGuiCol_HeaderHovered});
  set(tinted(0.18F), {ImGuiCol_Header, ImGuiCol_FrameBgHovered});
  set(tinted(0.24F), {ImGuiCol_ButtonHovered, ImGuiCol_FrameBgActive});
  set(tinted(0.32F), {ImGuiCol_HeaderActive, ImGuiCol_ButtonActive});
  set({accent.rgb, 80}, {ImGuiCol_TextSelectedBg});
  set(accent, {ImGuiCol_PlotHistogram, ImGuiCol_CheckMark, ImGuiCol_SliderGrab,
               ImGuiCol_SliderGrabActive, ImGuiCol_SeparatorHovered, ImGuiCol_SeparatorActive});
}

}  // namespace weft::gui
