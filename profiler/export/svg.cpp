#include "profiler/export/svg.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <sstream>

#include "storage/model/text.h"

namespace weft::writers {
namespace {

/// The reader's machine chooses the font, so widths are estimates that err on the wide side.
float em_width(unsigned char c) {
  const auto is_in = [&](std::string_view set) {
    return set.find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (c >= 0xC0) return c >= 0xE0 ? 1.0F : 0.65F;
  if (c >= 0x80) return 0;  // Continues a character.
  if (is_in(" .,:;'|!ijlI")) return 0.29F;
  if (is_in("()[]/frt")) return 0.39F;
  if (is_in("mwMW%@")) return 0.94F;
  if (c >= 'A' && c <= 'Z') return 0.72F;
  return c >= 'a' ? 0.59F : 0.62F;
}

std::string escape_xml(std::string_view text) {
  std::string escaped;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("\xEF\xBF\xBE") || text.starts_with("\xEF\xBF\xBF")) {
      escaped += "\xEF\xBF\xBD";  // U+FFFE and U+FFFF are valid UTF-8, but not valid XML.
      text.remove_prefix(2);
    } else if (text[0] == '&' || text[0] == '<' || text[0] == '>') {
      escaped += fmt::format("&#{};", static_cast<int>(text[0]));
    } else {
      escaped += text[0];
    }
  }
  return escaped;
}

void write_text(const timeline::Text& text, std::ostream& out) {
  const float size = timeline::font_size(text.font);
  out << fmt::format(R"(<text x="{:g}" y="{:.0f}" font-size="{:g}" fill="#{:06x}")", text.x,
                     baseline_of(text), size, text.color.rgb);
  if (timeline::is_bold(text.font)) out << R"( font-weight="600")";
  if (text.align == timeline::Align::kCenter) out << R"( text-anchor="middle")";
  if (text.align == timeline::Align::kRight) out << R"( text-anchor="end")";
  out << '>' << escape_xml(text.text) << "</text>\n";
}

void write_marker(const timeline::Marker& marker, std::ostream& out) {
  out << fmt::format(R"(<polygon fill="#{:06x}" points=")", marker.color.rgb);
  for (int corner = 0; corner < marker.corners; ++corner) {
    const double angle = 2 * std::numbers::pi * corner / marker.corners;
    out << fmt::format("{:.1f},{:.1f} ", marker.x + marker.radius * std::cos(angle),
                       marker.y + marker.radius * std::sin(angle));
  }
  out << "\"/>\n";
}

std::string rect_start(const timeline::Rect& rect) {
  return fmt::format(R"(<rect x="{:g}" y="{:g}" width="{:g}" height="{:g}")", rect.left, rect.top,
                     rect.width(), rect.height());
}

void write_box(const timeline::Box& box, std::ostream& out) {
  std::string start = rect_start(box.rect);
  if (box.color.alpha != 255) start += fmt::format(R"( opacity="{:.2f}")", box.color.alpha / 255.0);
  out << fmt::format("{} fill=\"#{:06x}\"/>\n", start, box.color.rgb);
  if (box.hatched) out << start << " fill=\"url(#hatch)\"/>\n";
}

void write_scene(const timeline::Scene& scene, std::ostream& out) {
  for (const timeline::Box& box : scene.boxes) write_box(box, out);
  for (const timeline::Text& text : scene.texts) write_text(text, out);
  for (const timeline::Line& line : scene.lines) {
    out << fmt::format(
        "<path d=\"M{:g} {:g}L{:g} {:g}\" stroke=\"#{:06x}\" stroke-width=\"{:g}\"/>\n",
        line.from_x, line.from_y, line.to_x, line.to_y, line.color.rgb, timeline::kLineWidth);
  }
  for (const timeline::Marker& marker : scene.markers) write_marker(marker, out);
  for (const timeline::Tooltip& tooltip : scene.tooltips) {
    out << rect_start(tooltip.rect) << R"( opacity="0"><title>)" << escape_xml(tooltip.text)
        << "</title></rect>\n";
  }
}

}  // namespace

float estimate_width(std::string_view text, timeline::Font font) {
  float ems = 0;
  for (const char c : text) ems += em_width(static_cast<unsigned char>(c));
  return ems * timeline::font_size(font) * (timeline::is_bold(font) ? 1.04F : 1.0F);
}

std::string hatch_definition() {
  return fmt::format(
      R"svg(<defs><pattern id="hatch" width="{0:g}" height="{0:g}" patternUnits="userSpaceOnUse">
<path d="M-1 1L1 -1M0 {0:g}L{0:g} 0M{1:g} {2:g}l2 -2" stroke="#{3:06x}" stroke-opacity="{4:.2f}"/>
</pattern></defs>
)svg",
      timeline::kHatchPitch, timeline::kHatchPitch - 1, timeline::kHatchPitch + 1,
      timeline::kHatchColor.rgb, timeline::kHatchColor.alpha / 255.0);
}

std::string inline_svg(const timeline::Scene& scene, float width, float height,
                       std::string_view label) {
  std::ostringstream out;
  out << fmt::format(
      R"(<div class="scroll"><svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">)", width,
      height, label);
  write_scene(scene, out);
  return std::move(out).str() + "</svg></div>\n";
}

void write_svg_picture(const Picture& picture, std::string_view title, std::ostream& out) {
  out << fmt::format(
      R"svg(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0:g}" height="{1:g}" viewBox="0 0 {0:g} {1:g}"
 font-family="Inter, Helvetica, Arial, sans-serif" role="img">
<title>{2}</title>
)svg",
      picture.width, picture.height, escape_xml(title));
  out << hatch_definition();
  write_scene(picture.scene, out);
  out << "</svg>\n";
}

void write_svg(const analysis::Analysis& analysis, const ExportOptions& options,
               std::ostream& out) {
  write_svg_picture(compose_picture(analysis, options, estimate_width),
                    model::printable(analysis.run().name) + ": compute and communication by rank",
                    out);
}

}  // namespace weft::writers
