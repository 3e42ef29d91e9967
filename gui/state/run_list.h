#pragma once

#include <array>

#include "profiler/source/source.h"

namespace weft::gui {

enum class RunOrder : std::uint8_t { kNewest, kOldest, kName, kRanks, kEvents };

inline constexpr std::array kRunOrderNames = {"Newest", "Oldest", "Name", "Most ranks",
                                              "Most events"};

/// The stored runs, and which of them the browser lists in what order.
struct RunList {
  explicit RunList(std::filesystem::path file) : store(std::move(file)) { refresh(); }

  void refresh();
  std::vector<const source::RunInfo*> shown() const;
  bool is_blank() const { return all.empty() && error.empty(); }

  const std::filesystem::path store;
  std::vector<source::RunInfo> all;  ///< Newest first.
  std::string error;                 ///< Why the store could not be listed, or empty.
  std::string filter;  ///< Each of its words must be in a run's name, kind or note, in any case.
  RunOrder order = RunOrder::kNewest;
};

}  // namespace weft::gui
