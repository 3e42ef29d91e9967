#pragma once

#include <cstdint>

namespace weft::gui {

/// What a key asks for.
enum class Command : std::uint8_t {
  kZoomIn,
  kZoomOut,
  kPanLeft,
  kPanRight,
  kScrollUp,
  kScrollDown,
  kFit,
  kGoBack,
  kZoomToSelection,
  kPreviousSlice,
  kNextSlice,
  kFollowBack,
  kFollowForward,
  kOpenAllRanks,
  kFoldAllRanks,
  kSearch,
  kNextMatch,
  kPreviousMatch,
  kCompare,
  kNextTab,
  kOpen,
  kBenchmark,
  kExport,
  kHelp,
  kToggleRuns,
  kToggleDock,
  kToggleTheme,
  kRefresh,
  kConfirm,  ///< The dialog if there is one, else as kNextMatch.
  kCancel,   ///< The innermost of: a dialog, a load, the selection.
};

}  // namespace weft::gui
