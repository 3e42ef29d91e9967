#pragma once

#include <iosfwd>

#include "profiler/export/export.h"

namespace weft::writers {

/// The SVG's picture in pixels, painted in memory: it needs no display.
void write_png(const model::Run& run, const ExportOptions& options, std::ostream& out);

}  // namespace weft::writers
