#pragma once

#include <array>

#include "profiler/source/source.h"

namespace weft::gui {

enum class RunOrder : std::uint8_t { kNewest, kOldest, kName, kRanks, kEvents };

inline constexpr std::array kRunOrderNames = {"Newest", "Oldest", "Name", "Most ranks",
                                              "Most events"};

/// Which runs the browser lists, and in what order.
struct RunFilter {
  std::string text;  ///< Each of its words must be in a run's name, kind or note, in any case.
  RunOrder order = RunOrder::kNewest;

  std::vector<const source::RunInfo*> apply(const std::vector<source::RunInfo>& runs) const;
};

}  // namespace weft::gui
