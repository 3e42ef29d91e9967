#pragma once

#include <array>
#include <cstdint>

namespace weft::gui {

/// The pages of the dock below the timeline.
enum class Tab : std::uint8_t { kFindings, kDetails, kCollectives, kKernels, kPlots, kDifferences };

inline constexpr std::array kTabNames = {"Findings", "Details", "Collectives",
                                         "Kernels",  "Plots",   "Differences"};

}  // namespace weft::gui
