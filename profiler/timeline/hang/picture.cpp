#include "profiler/timeline/hang/picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "profiler/tables/caveats.h"
#include "profiler/tables/hang.h"
#include "profiler/timeline/hang/sheet.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::timeline {
namespace {

/// Any more would push the calls out of sight. `weft hang --all` lists them all.
constexpr std::size_t kMostDrawnFaults = 3;

void add_paragraph(HangSheet& sheet, float left, std::string_view text, Color color, Font font) {
  const float height = font_size(font) + 6;
  for (std::string& line : wrap(text, sheet.canvas.area.right - left, font, sheet.canvas.measure)) {
    sheet.picture.scene.texts.push_back(
        {left, std::round(sheet.picture.bottom + height / 2), std::move(line), color, font});
    sheet.picture.bottom += height;
  }
}

void add_fault(HangSheet& sheet, const hang::Fault& fault, bool with_advice) {
  constexpr float kTagWidth = 48;
  const Theme& theme = sheet.canvas.theme;
  const float left = sheet.canvas.area.left;
  const float top = sheet.picture.bottom += 10;
  const Color color =
      sheet.color_of(fault.culprits.empty() ? hang::Role::kSuspect : hang::Role::kCulprit);
  sheet.add_card({left, top, left + kTagWidth, top + 19},
                 {color, fault.certainty == hang::Certainty::kProof ? 0.22F : 0.0F, 1});
  sheet.picture.scene.texts.push_back({left + kTagWidth / 2, top + 10,
                                       hang::name_of(fault.certainty), theme.text, Font::kSmall,
                                       Align::kCenter});
  const float x = left + kTagWidth + 10;
  add_paragraph(sheet, x, fault.what, theme.text, Font::kBody);
  add_paragraph(sheet, x, fault.evidence, theme.muted_text, Font::kSmall);
  if (with_advice) add_paragraph(sheet, x, fault.next, theme.text, Font::kSmall);
}

void add_verdict(HangSheet& sheet) {
  const hang::Diagnosis& diagnosis = sheet.diagnosis;
  const Theme& theme = sheet.canvas.theme;
  const float left = sheet.canvas.area.left;
  add_paragraph(sheet, left, tables::hang_headline(diagnosis), theme.text, Font::kTitle);
  add_paragraph(sheet, left, describe_evidence(diagnosis), theme.muted_text, Font::kSmall);
  const std::size_t drawn = std::min(diagnosis.faults.size(), kMostDrawnFaults);
  std::set<hang::Cause> advised;
  for (const hang::Fault& fault : std::span(diagnosis.faults).first(drawn))
    add_fault(sheet, fault, advised.insert(fault.cause).second);
  if (drawn == diagnosis.faults.size()) return;
  sheet.picture.bottom += 6;
  add_paragraph(sheet, left,
                fmt::format("`weft hang` lists all {} faults.", diagnosis.faults.size()),
                theme.muted_text, Font::kSmall);
}

/// All ranks in their order, where neighbours at fault show a host or a rack.
void add_rank_strip(HangSheet& sheet) {
  constexpr float kHeight = 16;
  constexpr float kNarrowestBlamed = 4;
  constexpr float kNarrowestApart = 6;      // Narrower ranks of one role merge.
  constexpr float kNarrowestNumbered = 22;  // Holds two digits.
  const std::vector<hang::Rank>& ranks = sheet.diagnosis.ranks;
  const Theme& theme = sheet.canvas.theme;
  const Rect& area = sheet.canvas.area;
  const float top = sheet.picture.bottom + 16;
  const float pitch = area.width() / static_cast<float>(ranks.size());
  const auto x_of = [&](std::size_t i) {
    return std::round(area.left + pitch * static_cast<float>(i));
  };
  const bool are_apart = pitch >= kNarrowestApart;
  float x = area.left;
  std::vector<std::vector<Box>> layers;
  for (const hang::Role role : {hang::Role::kCulprit, hang::Role::kSuspect, hang::Role::kWaiting,
                                hang::Role::kIdle, hang::Role::kUnknown}) {
    const bool blamed = is_blamed(role);
    const Color color =
        mix(theme.background, sheet.color_of(role), role == hang::Role::kWaiting ? 0.45F : 1);
    std::vector<Box>& boxes = layers.emplace_back();
    std::int64_t count = 0;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      if (ranks[i].role != role) continue;
      ++count;
      const float right = std::max(x_of(i + 1) - (are_apart ? 2.0F : 0.0F),
                                   x_of(i) + (blamed ? kNarrowestBlamed : 1));
      const float rise = blamed && !are_apart ? 3 : 0;
      if (boxes.empty() || boxes.back().rect.right < x_of(i))
        boxes.push_back({{x_of(i), top - rise, right, top + kHeight + rise}, color});
      boxes.back().rect.right = right;
      if (const std::string number = std::to_string(ranks[i].rank); pitch >= kNarrowestNumbered) {
        sheet.picture.scene.texts.push_back({(x_of(i) + right) / 2, top + kHeight / 2, number,
                                             text_color_on(color), Font::kSmall, Align::kCenter});
      }
    }
    if (count == 0) continue;
    const float y = top + kHeight + 14;
    sheet.picture.scene.boxes.push_back({{x, y - 5, x + 10, y + 5}, color});
    const std::string text = model::format_count(count) + " " + HangSheet::role_text(role, true);
    x = std::round(sheet.add_text(x + 14, y, area.right - x - 14, text, theme.muted_text)) + 16;
  }
  for (; !layers.empty(); layers.pop_back())  // Those at fault lie on top.
    std::ranges::copy(layers.back(), std::back_inserter(sheet.picture.scene.boxes));
  const std::string order =
      fmt::format("ranks {} to {}, from the left", ranks.front().rank, ranks.back().rank);
  if (pitch < kNarrowestNumbered && x + sheet.canvas.measure(order, Font::kSmall) <= area.right) {
    sheet.picture.scene.texts.push_back(
        {area.right, top + kHeight + 14, order, theme.muted_text, Font::kSmall, Align::kRight});
  }
  sheet.picture.bottom = top + kHeight + 18;
}

}  // namespace

std::string HangItem::text() const {
  std::string lines = title;
  for (const auto& [name, value] : facts) lines += fmt::format("\n{}: {}", name, value);
  return lines;
}

std::string describe_evidence(const hang::Diagnosis& diagnosis) {
  return fmt::format("{}  ·  {}  ·  {}  ·  {}", model::printable(diagnosis.name),
                     model::counted(std::ssize(diagnosis.ranks), "rank"),
                     model::counted(std::ssize(diagnosis.groups), "group"),
                     diagnosis.is_from_log
                         ? "from the log"
                         : model::counted(diagnosis.call_count, "call") + " read");
}

HangPicture lay_out_hang(const hang::Diagnosis& diagnosis, const Canvas& canvas, Verdict verdict) {
  HangSheet sheet = {diagnosis, canvas, {.bottom = canvas.area.top}};
  if (verdict == Verdict::kShown) add_verdict(sheet);
  if (!diagnosis.ranks.empty()) add_rank_strip(sheet);
  if (!diagnosis.is_healthy()) {
    lay_out_call_grid(sheet);
    lay_out_wait_graph(sheet);
  }
  if (verdict == Verdict::kShown && !diagnosis.warnings.empty()) {
    sheet.picture.bottom += 16;
    for (const model::Warning& warning : diagnosis.warnings) {
      add_paragraph(sheet, canvas.area.left, "Warning: " + tables::warning_text(warning),
                    canvas.theme.alert_text, Font::kSmall);
    }
  }
  for (const HangItem& item : sheet.picture.items)
    sheet.picture.scene.tooltips.push_back({item.rect, item.text()});
  return std::move(sheet.picture);
}

}  // namespace weft::timeline
