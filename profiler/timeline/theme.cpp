#include "profiler/timeline/theme.h"

namespace weft::timeline {
namespace {

float channel(Color color, int shift) { return static_cast<float>((color.rgb >> shift) & 0xFF); }

}  // namespace

Color mix(Color from, Color to, float amount) {
  Color mixed = {0, from.alpha};
  for (const int shift : {0, 8, 16}) {
    const float value = channel(from, shift) * (1 - amount) + channel(to, shift) * amount;
    mixed.rgb |= (static_cast<std::uint32_t>(2 * value + 1) / 2) << shift;
  }
  return mixed;
}

Color text_color_on(Color fill) {
  const float luma =
      0.299F * channel(fill, 16) + 0.587F * channel(fill, 8) + 0.114F * channel(fill, 0);
  return luma > 135 ? kLightTheme.text : kLightTheme.background;
}

}  // namespace weft::timeline
