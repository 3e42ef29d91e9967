#pragma once

#include "profiler/timeline/scene.h"

namespace weft::timeline {

/// Hue tells the kind of work. These are from the Okabe-Ito palette, and the same in both themes.
inline constexpr Color kComputeColor = {0x0072B2};
inline constexpr Color kCommunicationColor = {0xE69F00};
inline constexpr Color kExposedColor = {0xD55E00};
inline constexpr Color kCopyColor = {0x009E73};
inline constexpr Color kUnknownColor = {0xB9A7D1};
inline constexpr Color kPacedColor = {0xF0E442};
inline constexpr Color kMatchColor = {0xCC79A7};

struct Theme {
  Color background;
  Color panel;
  Color popup;
  Color grid;
  Color text;
  Color muted_text;
  Color alert_text;
  Color accent;  ///< Marks what is chosen or has the focus. It also reads as text.
  Color host;    ///< Slices that are no work to the figures.
  Color idle;
  Color waiting;  ///< Communication before the last rank has joined it.
  Color path;     ///< The line along the critical path.
};

inline constexpr Theme kLightTheme = {.background = {0xFFFFFF},
                                      .panel = {0xF3F5F8},
                                      .popup = {0xFFFFFF},
                                      .grid = {0xE0E4EA},
                                      .text = {0x1B2028},
                                      .muted_text = {0x5D6775},
                                      .alert_text = {0xB54A00},
                                      .accent = kComputeColor,
                                      .host = {0xC5CDD9},
                                      .idle = {0xEAEDF1},
                                      .waiting = {0x4A5260},
                                      .path = {0x8A1FD6}};

inline constexpr Theme kDarkTheme = {.background = {0x14171C},
                                     .panel = {0x1D222A},
                                     .popup = {0x1D222A},
                                     .grid = {0x2D343F},
                                     .text = {0xE8EBF0},
                                     .muted_text = {0x98A2B1},
                                     .alert_text = {0xFF9552},
                                     .accent = {0x56B4E9},
                                     .host = {0x495466},
                                     .idle = {0x252B34},
                                     .waiting = {0xB4BCC8},
                                     .path = {0xE59CFF}};

constexpr const Theme& theme_for(bool dark) { return dark ? kDarkTheme : kLightTheme; }

/// Where a plot or a legend goes, and what it is drawn with.
struct Canvas {
  Rect area;
  Theme theme;
  MeasureText measure;
};

/// Exposed time is hatched wherever it is drawn.
constexpr Box filled(const Rect& rect, Color color) {
  return {rect, color, color == kExposedColor};
}

/// `from` moved towards `to` by `amount`, from 0 to 1.
inline Color mix(Color from, Color to, float amount) {
  Color mixed = {0, from.alpha};
  for (const int shift : {0, 8, 16}) {
    const float value = from.channel(shift) * (1 - amount) + to.channel(shift) * amount;
    mixed.rgb |= (static_cast<std::uint32_t>(2 * value + 1) / 2) << shift;
  }
  return mixed;
}

/// Near black or white, whichever reads better on `fill`, by its Rec. 601 luma.
inline Color text_color_on(Color fill) {
  const float luma =
      0.299F * fill.channel(16) + 0.587F * fill.channel(8) + 0.114F * fill.channel(0);
  constexpr float kLightestForWhite = 135;  // Between the exposed colour's 119 and amber's 162.
  return luma > kLightestForWhite ? kLightTheme.text : kLightTheme.background;
}

}  // namespace weft::timeline
