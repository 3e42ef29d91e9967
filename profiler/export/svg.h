#pragma once

#include <iosfwd>

#include "profiler/export/picture.h"

namespace weft::writers {

/// A self-contained picture whose text stays text. Its size follows the rows, not the events.
void write_svg(const analysis::Analysis& analysis, const ExportOptions& options, std::ostream& out);

/// `title` must be printable.
void write_svg_picture(const Picture& picture, std::string_view title, std::ostream& out);

/// The width of text in a font that the reader's machine chooses.
float estimate_width(std::string_view text, timeline::Font font);

/// The width of the pictures in an HTML page.
inline constexpr float kInlineWidth = 1100;

/// A picture for an HTML page, which must hold hatch_definition() once. `label` says what it shows,
/// and must be fit for a quoted attribute.
std::string inline_svg(const timeline::Scene& scene, float width, float height,
                       std::string_view label);
std::string hatch_definition();

}  // namespace weft::writers
