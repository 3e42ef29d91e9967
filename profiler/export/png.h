#pragma once

#include <cstdint>
#include <iosfwd>
#include <vector>

#include "profiler/export/picture.h"

namespace weft::writers {

/// The SVG's picture in pixels, painted in memory: it needs no display.
void write_png(const analysis::Analysis& analysis, const ExportOptions& options, std::ostream& out);

/// `compose` is given the PNG's own measure of text.
void paint_png(const std::function<Picture(const timeline::MeasureText&)>& compose,
               std::int64_t scale, std::ostream& out);

/// `pixels` are 0xRRGGBB, row by row from the top. Their highest byte is ignored.
void write_png_pixels(std::vector<std::uint32_t> pixels, int width, int height, std::ostream& out);

}  // namespace weft::writers
