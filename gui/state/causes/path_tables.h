#pragma once

#include "gui/state/session/view.h"
#include "gui/state/sorted_table.h"

namespace weft::gui {

enum class PathTable : std::uint8_t { kNames, kKinds, kRanks, kSteps };

inline constexpr std::array kPathTableNames = {"name", "kind", "rank", "step"};

/// The critical path's tables, one at a time.
class PathTables {
 public:
  /// The view must outlive this, stay in place, and have its report.
  explicit PathTables(View& view) : view_(&view) { choose(PathTable::kNames); }

  void choose(PathTable which);
  PathTable chosen() const { return chosen_; }
  SortedTable& table() { return sorted_; }

  /// Goes to the longest stretch of the path that the row counts.
  void show_row(std::size_t row);
  std::optional<std::size_t> shown_row() const { return shown_row_; }

 private:
  View* view_;
  PathTable chosen_ = PathTable::kNames;
  tables::Table whole_;  // With the columns that the viewer does not show.
  SortedTable sorted_;
  std::optional<std::size_t> shown_row_;
};

}  // namespace weft::gui
