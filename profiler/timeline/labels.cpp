#include "profiler/timeline/labels.h"

#include <algorithm>

#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::timeline {
namespace {

constexpr std::size_t kFewestCharacters = 6;  // Fewer, around a cut, tell nothing of a name.

bool is_signature(std::string_view name) {
  if (name.starts_with("void ")) return true;
  // "Memcpy HtoD (Pinned -> Device)" is prose: there, a space comes before the bracket.
  const std::size_t bracket = name.find_first_of("<(");
  return bracket != std::string_view::npos && bracket > 0 && name[bracket - 1] != ' ' &&
         (name.ends_with(')') || name.ends_with('>')) &&
         name.substr(0, bracket).find(' ') == std::string_view::npos;
}

}  // namespace

std::string short_name(std::string_view name) {
  return is_signature(name) ? analysis::brief_name(name) : model::printable(name);
}

std::string elide(std::string_view text, float width, Font font, const MeasureText& measure) {
  const float full_width = measure(text, font);
  if (full_width <= width) return std::string(text);
  if (width <= 0) return {};

  std::vector<std::size_t> starts;  // Of each character.
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((static_cast<unsigned char>(text[i]) & 0xC0) != 0x80) starts.push_back(i);
  }
  auto keep = static_cast<std::size_t>(static_cast<float>(starts.size()) * (width / full_width));
  for (; keep >= kFewestCharacters; --keep) {
    const std::size_t tail = keep / 3;
    std::string cut(text.substr(0, starts[keep - tail]));
    cut.append("…").append(text.substr(starts[starts.size() - tail]));
    if (measure(cut, font) <= width) return cut;
  }
  return {};
}

std::vector<std::string> wrap(std::string_view text, float width, Font font,
                              const MeasureText& measure) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    std::size_t end = std::min(text.find(' '), text.size());
    float used = measure(text.substr(0, end), font);
    while (end < text.size()) {
      const std::size_t next = std::min(text.find(' ', end + 1), text.size());
      used += measure(text.substr(end, next - end), font);
      if (used > width) break;
      end = next;
    }
    lines.push_back(elide(text.substr(0, end), width, font, measure));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string fit_name(std::string_view name, float width, const MeasureText& measure) {
  const std::size_t scope = name.rfind("::");
  if (scope != std::string_view::npos && measure(name, Font::kSmall) > width) {
    name.remove_prefix(scope + 2);
  }
  return elide(name, width, Font::kSmall, measure);
}

}  // namespace weft::timeline
