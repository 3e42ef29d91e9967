// A row for each set of ranks that agree, with their calls lined up at the first unfinished one.

#include <algorithm>
#include <cmath>

#include "profiler/timeline/hang/sheet.h"
#include "storage/model/text.h"

namespace weft::timeline {
namespace {

constexpr float kGridRowHeight = 40;
constexpr float kGridGap = 4;
constexpr float kGridLabelWidth = 176;
constexpr float kNarrowestCall = 140;  // Holds "reduce_scatter #1000".
constexpr float kWidestCall = 190;
constexpr float kNarrowestStop = 380;  // Holds an op, its number, its group and its state.

struct GridColumns {
  std::size_t before = 0;
  std::size_t after = 0;
  float call_width = 0;
  float stop_left = 0;
  float stop_right = 0;
};

GridColumns choose_grid_columns(const std::vector<FoldedRanks>& rows, const Rect& area) {
  GridColumns columns;
  for (const FoldedRanks& row : rows) {
    columns.before = std::max(columns.before, row.before_stop.size());
    columns.after = std::max(columns.after + 1, row.from_stop.size()) - 1;
  }
  const float room = std::max(area.width() - kGridLabelWidth - kNarrowestStop, 0.0F);
  const auto fitting = static_cast<std::size_t>(room / (kNarrowestCall + kGridGap));
  while (columns.before + columns.after > fitting)
    --(columns.after >= columns.before ? columns.after : columns.before);
  const auto count = static_cast<float>(std::max<std::size_t>(columns.before + columns.after, 1));
  const float pitch = std::min(std::floor(room / count), kWidestCall);
  columns.call_width = pitch - kGridGap;
  columns.stop_left = area.left + kGridLabelWidth + pitch * static_cast<float>(columns.before);
  columns.stop_right = area.right - pitch * static_cast<float>(columns.after);
  return columns;
}

const char* state_text(hang::CallState state) {
  if (state == hang::CallState::kMissing) return "not called";
  return state == hang::CallState::kWaiting ? "stuck" : hang::name_of(state);
}

CardStyle call_style(const HangSheet& sheet, hang::CallState state, hang::Role role, bool is_stop) {
  const Theme& theme = sheet.canvas.theme;
  if (state == hang::CallState::kFinished) return {theme.host, 0.3F};
  const bool is_missing = state == hang::CallState::kMissing;
  const bool is_at_issue = is_stop || is_missing || state == hang::CallState::kDiffers;
  if (is_blamed(role) && is_at_issue)
    return {sheet.color_of(role), is_missing ? 0.06F : 0.22F, 2, is_missing};
  if (is_missing) return {theme.muted_text, 0, 1, true};
  return {sheet.color_of(hang::Role::kWaiting), is_stop ? 0.2F : 0.07F, is_stop ? 1.0F : 0.0F};
}

/// The tensors, and the line of code without its folders.
std::string arguments_text(const FoldedCall& call) {
  std::string source = call.source();
  source.erase(0, source.rfind('/') + 1);
  return call.tensors() + (call.tensors().empty() || source.empty() ? "" : "  ·  ") + source;
}

std::string standing_text(const FoldedRanks& row) {
  if (row.role != hang::Role::kWaiting) return HangSheet::role_text(row.role, row.has_evidence);
  return row.distance > 1 ? "waiting, through others" : "waiting";
}

void add_grid_call(HangSheet& sheet, const FoldedRanks& row, const FoldedCall& call,
                   const Rect& rect, bool is_stop) {
  const Theme& theme = sheet.canvas.theme;
  sheet.add_card(rect, call_style(sheet, call.state(), row.role, is_stop));
  const float x = rect.left + kCardPadding;
  const float right = rect.right - kCardPadding;
  const float y = rect.top + 12;
  Phrase group = call.group(sheet.diagnosis);
  const char* state = row.has_evidence ? state_text(call.state()) : "not known";
  if (is_stop) {
    const Color color = is_blamed(row.role) ? theme.alert_text : theme.muted_text;
    sheet.picture.scene.texts.push_back({right, y, state, color, Font::kSmall, Align::kRight});
    const float end = right - sheet.canvas.measure(state, Font::kSmall) - kCardPadding;
    const float next = sheet.add_phrase(x, y, end - x, call.name(), theme.text, Font::kBold) + 6;
    group.start.insert(0, "in ");
    sheet.add_phrase(next, y, end - next, group, theme.text);
    sheet.add_text(x, y + kCardLineHeight, right - x, arguments_text(call), theme.muted_text);
  } else {
    sheet.add_phrase(x, y, right - x, call.name(), theme.text);
    sheet.add_phrase(x, y + kCardLineHeight, right - x, group, theme.muted_text);
  }
  sheet.add_item(rect, row.ranks, call.name().text() + ": " + state, &call);
}

void add_grid_row(HangSheet& sheet, const FoldedRanks& row, const GridColumns& columns) {
  const Theme& theme = sheet.canvas.theme;
  const float top = sheet.picture.bottom;
  const float bottom = top + kGridRowHeight;
  const float left = sheet.canvas.area.left;
  const Rect label = {left, top, left + kGridLabelWidth - kGridGap, bottom};
  const float width = label.width() - 12;
  const std::string role = standing_text(row);
  sheet.picture.scene.boxes.push_back({{left, top, left + 4, bottom}, sheet.color_of(row.role)});
  sheet.add_text(left + 12, top + 12, width, sheet.ranks_label(row.ranks, width), theme.text,
                 Font::kBold);
  sheet.add_text(left + 12, top + 12 + kCardLineHeight, width, role,
                 is_blamed(row.role) ? theme.alert_text : theme.muted_text);
  sheet.add_item(label, row.ranks, model::counted(std::ssize(row.ranks), "rank") + ": " + role,
                 nullptr);

  const float pitch = columns.call_width + kGridGap;
  for (std::size_t i = std::min(columns.before, row.before_stop.size()); i-- > 0;) {
    const float x = columns.stop_left - pitch * static_cast<float>(i + 1);
    add_grid_call(sheet, row, row.before_stop[i], {x, top, x + columns.call_width, bottom}, false);
  }
  const Rect stop = {columns.stop_left, top, columns.stop_right, bottom};
  if (row.from_stop.empty()) {
    sheet.add_text(stop.left + kCardPadding, top + kGridRowHeight / 2, stop.width(),
                   row.has_evidence ? "in no call" : "not known", theme.muted_text);
  } else {
    add_grid_call(sheet, row, row.from_stop.front(), stop, true);
  }
  for (std::size_t i = 1; i < std::min(columns.after + 1, row.from_stop.size()); ++i) {
    const float x = stop.right + pitch * static_cast<float>(i);
    add_grid_call(sheet, row, row.from_stop[i], {x - columns.call_width, top, x, bottom}, false);
  }
  sheet.picture.bottom = bottom + kGridGap;
}

}  // namespace

void lay_out_call_grid(HangSheet& sheet) {
  const std::vector<FoldedRanks> rows = fold_ranks(sheet.diagnosis);
  const Rect& area = sheet.canvas.area;
  const GridColumns columns = choose_grid_columns(rows, area);
  sheet.add_section("Calls around the fault",
                    "Ranks that agree share a row. Dashes mark a call that others wait in, and "
                    "that the rank has not made.");
  const auto add_heading = [&](float left, float right, const char* text) {
    sheet.add_text(left + kCardPadding, sheet.picture.bottom + 9, right - left - kCardPadding, text,
                   sheet.canvas.theme.muted_text);
  };
  if (columns.before > 0) add_heading(area.left + kGridLabelWidth, columns.stop_left, "Finished");
  add_heading(columns.stop_left, columns.stop_right, "Stopped at");
  if (columns.after > 0) add_heading(columns.stop_right + kGridGap, area.right, "Next");
  sheet.picture.bottom += 21;
  for (const FoldedRanks& row : rows) add_grid_row(sheet, row, columns);
}

}  // namespace weft::timeline
