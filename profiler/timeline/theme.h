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
  Color grid;
  Color text;
  Color muted_text;
  Color alert_text;
  Color host;  ///< Slices that are no work to the figures.
  Color idle;
  Color waiting;  ///< Communication before the last rank has joined it.
};

inline constexpr Theme kLightTheme = {.background = {0xFFFFFF},
                                      .panel = {0xF3F5F8},
                                      .grid = {0xE0E4EA},
                                      .text = {0x1B2028},
                                      .muted_text = {0x5D6775},
                                      .alert_text = {0xB54A00},
                                      .host = {0xC5CDD9},
                                      .idle = {0xEAEDF1},
                                      .waiting = {0x4A5260}};

inline constexpr Theme kDarkTheme = {.background = {0x14171C},
                                     .panel = {0x1D222A},
                                     .grid = {0x2D343F},
                                     .text = {0xE8EBF0},
                                     .muted_text = {0x98A2B1},
                                     .alert_text = {0xFF9552},
                                     .host = {0x495466},
                                     .idle = {0x252B34},
                                     .waiting = {0xB4BCC8}};

/// `from` moved towards `to` by `amount`, from 0 to 1.
Color mix(Color from, Color to, float amount);

/// Near black or white, whichever reads better on `fill`.
Color text_color_on(Color fill);

}  // namespace weft::timeline
