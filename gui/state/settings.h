#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace weft::gui {

/// The pages of the dock below the timeline.
enum class Tab : std::uint8_t {
  kFindings,
  kDetails,
  kPath,
  kWhatIf,
  kCollectives,
  kKernels,
  kPlots,
  kDifferences,
  kHang
};

inline constexpr std::array kTabNames = {"Findings", "Details",     "Path",
                                         "What-if",  "Collectives", "Kernels",
                                         "Plots",    "Differences", "Hang"};

struct Size {
  int width = 1440;
  int height = 860;

  Size times(float scale) const {
    return {static_cast<int>(static_cast<float>(width) * scale),
            static_cast<int>(static_cast<float>(height) * scale)};
  }
  bool operator==(const Size&) const = default;
};

inline constexpr Size kSmallestSize = {640, 360};
inline constexpr int kLongestSide = 8192;

/// What is remembered from one start to the next. Lengths are logical pixels.
struct Settings {
  bool dark = false;
  bool runs_open = true;
  bool dock_open = true;
  float runs_width = 240;
  float dock_share = 0.32F;  ///< Of the height between the toolbar and the status bar.
  Size window;
  std::vector<std::string> recent;  ///< Absolute paths, newest first.

  void add_recent(const std::filesystem::path& path);
  bool operator==(const Settings&) const = default;
};

/// weft/viewer.conf under $XDG_CONFIG_HOME, else under ~/.config. Empty with neither.
std::filesystem::path settings_path();

/// Whatever is missing or makes no sense keeps its default.
Settings read_settings(const std::filesystem::path& file);
void write_settings(const Settings& settings, const std::filesystem::path& file);

}  // namespace weft::gui
