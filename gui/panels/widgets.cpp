#include "gui/panels/widgets.h"

#include <imgui.h>

#include "gui/draw/fonts.h"
#include "gui/draw/imgui_compat.h"
#include "gui/draw/painter.h"
#include "profiler/timeline/labels.h"

namespace weft::gui {
namespace {

using tables::Column;
using timeline::Font;

constexpr float kTableRowHeight = 21;
constexpr float kNarrowestText = 90;

/// In logical pixels. Columns of long text share what these leave.
float width_of(const Column& column) {
  constexpr float kSortMark = 14;
  if (column.is_text()) return text_width("matmul_reduce_scatter", Font::kBody);
  const char* widest = column.unit == tables::Unit::kMomentNs ? "99999.999 ms" : "1023.9 MiB";
  return std::max(text_width(widest, Font::kBody),
                  text_width(column.title, Font::kBody) + kSortMark);
}

void align_right(float width) {
  const float spare = ImGui::GetContentRegionAvail().x - width;
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + std::max(spare, 0.0F));
}

void put_headings(const App& app, SortedTable& table) {
  ImGui::TableNextRow(ImGuiTableRowFlags_Headers, kTableRowHeight);
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    const Column& column = table.columns()[i];
    const bool is_sorted = table.sorted_column() == i;
    ImGui::TableNextColumn();
    ImGui::PushID(static_cast<int>(i));
    const ImVec2 from = ImGui::GetCursorScreenPos();
    const float width = ImGui::GetContentRegionAvail().x;
    if (ImGui::Selectable("##sort")) {
      table.sort(i, is_sorted ? !table.is_descending() : !column.is_text());
      ImGui::SetScrollY(0);
    }
    if (ImGui::IsItemHovered()) put_tooltip(app, column.description);
    ImGui::PopID();
    const float title_width = text_width(column.title, Font::kBody);
    const float left = column.is_text() ? from.x : from.x + width - title_width;
    const std::uint32_t color = packed(is_sorted ? app.theme.text : app.theme.muted_text);
    ImDrawList& list = *ImGui::GetWindowDrawList();
    list.AddText({left, from.y}, color, column.title.c_str());
    if (!is_sorted) continue;
    const float x = column.is_text() ? left + title_width + 8 : left - 8;
    const float y = from.y + ImGui::GetTextLineHeight() / 2 + 1;
    const float tip = table.is_descending() ? 3 : -3;
    list.AddTriangleFilled({x - tip, y - tip}, {x + tip, y - tip}, {x, y + tip}, color);
  }
}

bool put_table_row(const App& app, const SortedTable& table, std::size_t row, bool is_selected) {
  ImGui::TableNextRow(0, kTableRowHeight);
  bool is_clicked = false;
  for (const Column& column : table.columns()) {
    ImGui::TableNextColumn();
    if (&column == &table.columns().front()) {
      const ImVec2 start = ImGui::GetCursorPos();
      ImGui::PushID(static_cast<int>(row));
      is_clicked = ImGui::Selectable("##row", is_selected, ImGuiSelectableFlags_SpanAllColumns);
      ImGui::PopID();
      ImGui::SetCursorPos(start);
    }
    const std::string text = column.text(row);
    const float width = ImGui::GetContentRegionAvail().x;
    if (!column.is_text()) align_right(text_width(text, Font::kBody));
    put_line(text, app.theme.text, Font::kBody, width + 1);
  }
  return is_clicked;
}

void scroll_to_new_selection(const SortedTable& table, std::optional<std::size_t> selected) {
  int& known = *ImGui::GetStateStorage()->GetIntRef(ImGui::GetID("selected"), -1);
  const int row = selected ? static_cast<int>(*selected) : -1;
  if (std::exchange(known, row) == row || !selected) return;
  const float top = static_cast<float>(table.place_of(*selected)) * kTableRowHeight;
  const float room = ImGui::GetWindowHeight() - 2 * kTableRowHeight;
  if (top < ImGui::GetScrollY() || top > ImGui::GetScrollY() + room) {
    ImGui::SetScrollY(std::max(top - room / 2, 0.0F));
  }
}

}  // namespace

void begin_page(const char* name, const App& app, const timeline::Rect& area) {
  begin_panel(name, area, app.theme.background, 8);
}

void put_placeholder(const App& app, const std::string& title, const std::string& hint) {
  put_text(title, app.theme.text, Font::kBold);
  put_text(hint, app.theme.muted_text);
}

const analysis::Report* report_or_placeholder(const App& app, const View& view) {
  const Document& document = view.document();
  if (document.is_analysing()) {
    put_placeholder(app, "Analysing...", "The timeline, search and details work meanwhile.");
    return nullptr;
  }
  if (document.report() == nullptr) {
    put_placeholder(app, "This run could not be analysed", document.analysis_error());
  }
  return document.report();
}

void put_line(const std::string& text, timeline::Color color, Font font, float width) {
  const std::string shown = timeline::elide(text, width, font, text_width);
  put_text(shown, color, font, -1);
  if (shown == text || !ImGui::IsWindowHovered() ||
      !ImGui::IsMouseHoveringRect(ImGui::GetItemRectMin(), ImGui::GetItemRectMax())) {
    return;
  }
  ImGui::BeginTooltip();
  put_text(text, color, Font::kBody, 520);
  ImGui::EndTooltip();
}

/// ImGui's own wrapping also breaks after a full stop, which cuts "16.1 ms" in two.
void put_sentences(const std::string& text, timeline::Color color, float width) {
  if (width == 0) width = ImGui::GetContentRegionAvail().x;
  std::string lines;
  for (const std::string& line : timeline::wrap(text, width, Font::kBody, text_width)) {
    lines += (lines.empty() ? "" : "\n") + line;
  }
  if (!lines.empty()) put_text(lines, color, Font::kBody, -1);
}

const char* step_noun(const analysis::Report& report) {
  return report.path.steps.empty() || !report.path.steps.front().step ? "run" : "step";
}

void put_tooltip(const App& app, const std::string& text) {
  ImGui::BeginTooltip();
  put_text(text, app.theme.text, Font::kBody, 520);
  ImGui::EndTooltip();
}

std::optional<std::size_t> put_table(const char* name, const App& app, SortedTable& table,
                                     std::optional<std::size_t> selected, float width) {
  const std::vector<Column>& columns = table.columns();
  float least_width = 0;
  for (const Column& column : columns) {
    least_width += (column.is_long_text() ? kNarrowestText : width_of(column)) + 8;
  }
  const bool fits = least_width <= (width > 0 ? width : ImGui::GetContentRegionAvail().x);
  const ImGuiTableFlags flags = ImGuiTableFlags_ScrollY | ImGuiTableFlags_RowBg |
                                ImGuiTableFlags_PadOuterX | ImGuiTableFlags_NoSavedSettings |
                                (fits ? 0 : ImGuiTableFlags_ScrollX);
  const timeline::Theme& theme = app.theme;
  ImGui::PushStyleColor(ImGuiCol_TableHeaderBg,
                        packed(timeline::mix(theme.panel, theme.grid, 0.5F)));
  ImGui::PushStyleColor(ImGuiCol_TableRowBg, packed(theme.background));
  ImGui::PushStyleColor(ImGuiCol_TableRowBgAlt,
                        packed(timeline::mix(theme.background, theme.panel, 0.6F)));
  ImGui::PushStyleVar(ImGuiStyleVar_CellPadding,
                      {4, (kTableRowHeight - ImGui::GetTextLineHeight()) / 2});
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {8, kTableRowHeight - ImGui::GetTextLineHeight()});
  std::optional<std::size_t> clicked;
  if (ImGui::BeginTable(name, static_cast<int>(columns.size()), flags, {width, 0},
                        fits ? 0 : least_width)) {
    for (const Column& column : columns) {
      const bool is_fixed = !column.is_long_text();
      ImGui::TableSetupColumn(
          "", is_fixed ? ImGuiTableColumnFlags_WidthFixed : ImGuiTableColumnFlags_WidthStretch,
          is_fixed ? width_of(column) : 1);
    }
    ImGui::TableSetupScrollFreeze(0, 1);
    put_headings(app, table);
    scroll_to_new_selection(table, selected);
    ImGuiListClipper clipper;
    clipper.Begin(static_cast<int>(table.size()), kTableRowHeight);
    while (clipper.Step()) {
      for (int place = clipper.DisplayStart; place < clipper.DisplayEnd; ++place) {
        const std::size_t row = table.row_at(static_cast<std::size_t>(place));
        if (put_table_row(app, table, row, row == selected)) clicked = row;
      }
    }
    ImGui::EndTable();
  }
  ImGui::PopStyleVar(2);
  ImGui::PopStyleColor(3);
  return clicked;
}

}  // namespace weft::gui
