#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

struct ImDrawData;

namespace weft::serve {

/// Turns ImGui's triangles back into the rectangles and glyphs that most of them are, in the
/// screen's pixels, and leaves out what the frame before had too. page/paint.js reads the result.
///
/// It is all numbers, each zigzag-coded in base 128. A frame is a count of chunks, and for each its
/// place in the frame before, or -1 and then:
///
///   clip      left, top, right, bottom
///   shapes    a count, and for each one of
///               0, height                                      a rectangle
///               1, width, height, left, top, width, height     a glyph, and its part of the atlas
///               2, x, y three times, and two colours           a triangle, in 16ths of a pixel.
///               The
///                                                              colours are XORed with its first
///   colours   a count, and each as ImGui packs it
///   items     a count, and five columns: shape, colour, step in x from the last item's right edge,
///             step in y, and a rectangle's width
class FrameEncoder {
 public:
  /// Empty if the picture is that of the last call.
  std::optional<std::string> encode(const ImDrawData& lists, int atlas_width, int atlas_height);

 private:
  std::vector<std::string> chunks_;
};

}  // namespace weft::serve
