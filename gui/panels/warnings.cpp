#include <fmt/format.h>

#include "gui/draw/controls.h"
#include "gui/draw/fonts.h"
#include "gui/draw/imgui_compat.h"
#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "profiler/timeline/heading.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

std::string first_words_that_fit(const std::string& text, float width) {
  const auto fits = [&](std::size_t length) {
    return text_width(std::string_view(text).substr(0, length), timeline::Font::kSmall) <= width;
  };
  if (fits(text.size())) return text;
  std::size_t kept = 0;
  while (fits(text.find(' ', kept + 1))) kept = text.find(' ', kept + 1);
  return text.substr(0, kept) + "…";
}

}  // namespace

float draw_warnings(const App& app, const model::Run& run, float right) {
  using timeline::Font;
  constexpr float kListWidth = 560;
  if (run.warnings.empty()) return right;
  const timeline::Theme& theme = app.theme;
  const std::string first = run.warnings.size() == 1
                                ? timeline::describe_warning(run.warnings.front())
                                : fmt::format("{} warnings: {}", run.warnings.size(),
                                              model::printable(run.warnings.front().message));
  const std::string label = first_words_that_fit(first, right * 0.5F);
  const float top = ImGui::GetWindowPos().y;
  const timeline::Rect chip = {right - text_width(label, Font::kSmall) - 16, top + 4, right,
                               top + 22};
  ImGui::SetCursorScreenPos({chip.left, chip.top});
  if (ImGui::InvisibleButton("warnings", {chip.width(), chip.height()})) ImGui::OpenPopup("list");
  const bool is_hovered = ImGui::IsItemHovered();
  if (is_hovered) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  ImGui::GetWindowDrawList()->AddRectFilled(
      {chip.left, chip.top}, {chip.right, chip.bottom},
      packed(timeline::mix(theme.panel, timeline::kExposedColor, is_hovered ? 0.2F : 0.1F)), 4);
  paint({.texts = {{chip.left + 8, top + 14, label, theme.alert_text}}}, chip);

  if (!ImGui::IsPopupOpen("list")) return chip.left;
  ImGui::SetNextWindowPos({ImGui::GetIO().DisplaySize.x - 8, top - 4}, ImGuiCond_Always, {1, 1});
  ImGui::SetNextWindowSizeConstraints({0, 0}, {kListWidth + 40, top - 48});
  if (ImGui::BeginPopup("list")) {
    put_text("What weft repaired, guessed or lost in this run", theme.text, Font::kBold, -1);
    for (const model::Warning& warning : run.warnings) {
      ImGui::Separator();
      put_text(timeline::describe_warning(warning), theme.text, Font::kBody, kListWidth);
    }
    ImGui::EndPopup();
  }
  return chip.left;
}

}  // namespace weft::gui
