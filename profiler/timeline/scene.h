#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// What layout hands to a painter. Lengths are logical pixels, and y grows downwards.
namespace weft::timeline {

struct Color {
  std::uint32_t rgb = 0;  ///< 0xRRGGBB
  std::uint8_t alpha = 255;

  float channel(int shift) const { return static_cast<float>((rgb >> shift) & 0xFF); }
  bool operator==(const Color&) const = default;
};

struct Rect {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  float width() const { return right - left; }
  float height() const { return bottom - top; }
  bool contains(float x, float y) const { return x >= left && x < right && y >= top && y < bottom; }
};

enum class Font : std::uint8_t { kSmall, kBody, kBold, kTitle };

inline constexpr std::array<Font, 4> kFonts = {Font::kSmall, Font::kBody, Font::kBold,
                                               Font::kTitle};

/// The height of an em.
constexpr float font_size(Font font) {
  if (font == Font::kSmall) return 11;
  return font == Font::kTitle ? 18 : 13;
}

constexpr bool is_bold(Font font) { return font == Font::kBold || font == Font::kTitle; }

/// The width of one line of valid UTF-8.
using MeasureText = std::function<float(std::string_view, Font)>;

enum class Align : std::uint8_t { kLeft, kCenter, kRight };

/// Hatching is light diagonal lines this far apart, so that colour is never the only cue.
inline constexpr float kHatchPitch = 6;
inline constexpr Color kHatchColor = {0xFFFFFF, 130};

struct Box {
  Rect rect;
  Color color;
  bool hatched = false;
};

struct Text {
  float x = 0;
  float middle_y = 0;
  std::string text;  ///< Printable, on one line.
  Color color;
  Font font = Font::kSmall;
  Align align = Align::kLeft;
};

struct Line {
  float from_x = 0;
  float from_y = 0;
  float to_x = 0;
  float to_y = 0;
  Color color;
};

inline constexpr float kLineWidth = 1.5F;

/// A regular polygon with a corner to the right of its centre.
struct Marker {
  float x = 0;
  float y = 0;
  float radius = 0;
  int corners = 0;
  Color color;
};

struct Tooltip {
  Rect rect;
  std::string text;  ///< Lines of printable text.
};

/// Paint its parts in this order. Only plots and hangs have lines and tooltips, only plots markers,
/// and only a selection has arrows, whose heads are at their second points.
struct Scene {
  std::vector<Box> boxes;
  std::vector<Text> texts;
  std::vector<Line> lines;
  std::vector<Marker> markers;
  std::vector<Line> arrows;
  std::vector<Tooltip> tooltips;
};

}  // namespace weft::timeline
