#pragma once

#include <iosfwd>

#include "profiler/export/export.h"
#include "profiler/timeline/scene.h"

namespace weft::writers {

/// A self-contained picture whose text stays text. Its size follows the rows, not the events.
void write_svg(const analysis::Analysis& analysis, const ExportOptions& options, std::ostream& out);

/// The width of text in a font that the reader's machine chooses.
float estimate_width(std::string_view text, timeline::Font font);

/// The elements of a picture. Its document must hold hatch_definition() once.
void write_scene(const timeline::Scene& scene, std::ostream& out);
std::string hatch_definition();

}  // namespace weft::writers
