#include "profiler/timeline/hang/sheet.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/analysis/words.h"
#include "profiler/timeline/labels.h"
#include "profiler/timeline/layout/overlay.h"
#include "storage/model/text.h"

namespace weft::timeline {
namespace {

void add_dashes(const Rect& rect, float thickness, Color color, Scene& scene) {
  constexpr int kDash = 5;
  constexpr int kPitch = 9;
  for (int along = 0; along < static_cast<int>(rect.width()); along += kPitch) {
    const float x = rect.left + static_cast<float>(along);
    for (const float y : {rect.top, rect.bottom - thickness})
      scene.boxes.push_back({{x, y, std::min(x + kDash, rect.right), y + thickness}, color});
  }
  for (int along = 0; along < static_cast<int>(rect.height()); along += kPitch) {
    const float y = rect.top + static_cast<float>(along);
    for (const float x : {rect.left, rect.right - thickness})
      scene.boxes.push_back({{x, y, x + thickness, std::min(y + kDash, rect.bottom)}, color});
  }
}

}  // namespace

std::string listed_ranks(const std::vector<int>& ranks) {
  constexpr std::size_t kMostRanges = 24;
  return analysis::ranges_text(ranks, kMostRanges);
}

Color HangSheet::color_of(hang::Role role) const {
  if (role == hang::Role::kCulprit) return kExposedColor;
  if (role == hang::Role::kSuspect) return kMatchColor;
  if (role == hang::Role::kWaiting) return kComputeColor;
  return role == hang::Role::kIdle ? canvas.theme.host : kUnknownColor;
}

std::string HangSheet::role_text(hang::Role role, bool has_evidence) {
  if (role == hang::Role::kUnknown) return "left no record";
  std::string text = role == hang::Role::kCulprit ? "at fault" : hang::name_of(role);
  return has_evidence ? text : text + ", left no record";
}

std::string HangSheet::ranks_label(const std::vector<int>& ranks, float width) const {
  if (ranks.size() == 1) return fmt::format("Rank {}", ranks.front());
  const auto fits = [&](const std::string& text) {
    return canvas.measure(text, Font::kBold) <= width;
  };
  std::string all = "Ranks " + listed_ranks(ranks);
  if (fits(all)) return all;
  std::string count = model::counted(std::ssize(ranks), "rank");
  for (std::size_t comma = all.rfind(','); comma != std::string::npos;
       comma = all.rfind(',', comma - 1)) {
    std::string label =
        fmt::format("{}:{} …", count, all.substr(all.find(' '), comma + 1 - all.find(' ')));
    if (fits(label)) return label;
  }
  return count;
}

void HangSheet::add_card(const Rect& rect, const CardStyle& style) {
  Scene& scene = picture.scene;
  if (style.tint > 0)
    scene.boxes.push_back({rect, mix(canvas.theme.background, style.color, style.tint)});
  if (style.outline > 0)
    (style.is_dashed ? add_dashes : add_outline)(rect, style.outline, style.color, scene);
}

float HangSheet::add_text(float x, float y, float width, std::string_view text, Color color,
                          Font font) {
  std::string shown = elide(text, width, font, canvas.measure);
  if (shown.empty()) return x;
  const float end = x + canvas.measure(shown, font);
  picture.scene.texts.push_back({x, y, std::move(shown), color, font});
  return end;
}

float HangSheet::add_phrase(float x, float y, float width, Phrase phrase, Color color, Font font) {
  constexpr std::size_t kLongestPart = 200;  // More never fits, and cutting goes letter by letter.
  const auto fits = [&] { return canvas.measure(phrase.text(), font) <= width; };
  if (!fits() && !phrase.middle.empty()) {
    phrase.end.insert(0, "…");
    phrase.middle = model::shortened(phrase.middle, kLongestPart);
    while (model::character_count(phrase.middle) > 1 && !fits()) {
      while ((phrase.middle.back() & 0xC0) == 0x80) phrase.middle.pop_back();
      phrase.middle.pop_back();
    }
  }
  return add_text(x, y, width, phrase.text(), color, font);
}

void HangSheet::add_section(std::string_view title, std::string_view explanation) {
  const Rect& area = canvas.area;
  const float y = picture.bottom + 28;
  const float x = add_text(area.left, y, area.width(), title, canvas.theme.text, Font::kBold) + 12;
  if (x + canvas.measure(explanation, Font::kSmall) <= area.right)
    add_text(x, y + 1, area.right - x, explanation, canvas.theme.muted_text);
  picture.scene.boxes.push_back({{area.left, y + 12, area.right, y + 13}, canvas.theme.grid});
  picture.bottom = y + 18;
}

HangItem& HangSheet::add_item(const Rect& rect, std::vector<int> ranks, std::string title,
                              const FoldedCall* call) {
  HangItem& item = picture.items.emplace_back(HangItem{rect, std::move(ranks), std::move(title)});
  const auto add = [&](std::string name, std::string value) {
    if (!value.empty()) item.facts.emplace_back(std::move(name), std::move(value));
  };
  add(item.ranks.size() == 1 ? "Rank" : model::counted(std::ssize(item.ranks), "rank"),
      listed_ranks(item.ranks));
  if (call == nullptr) return item;
  add("Call", call->name().text());
  add("Group", call->group(diagnosis).text());
  add("Tensors", call->tensors());
  add("Code", call->source());
  return item;
}

}  // namespace weft::timeline
