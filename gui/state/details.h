#pragma once

#include <string>
#include <utility>
#include <vector>

#include "gui/state/sorted_table.h"
#include "gui/state/view.h"

namespace weft::gui {

using Facts = std::vector<std::pair<std::string, std::string>>;

/// What there is to say of a selection, all printable. The document must outlive it.
struct Details {
  std::string title;  ///< Empty if nothing is selected.
  std::string summary;
  Facts facts;
  Facts args;
  /// A collective's calls, or the kernels in a range.
  SortedTable table;
  /// The event that each row of the table stands for: of a kernel, its longest in the range.
  std::vector<EventRef> events;

  /// For the clipboard.
  std::string text() const;
};

/// A range's kernels take a pass over all events, so leave them out while it is being dragged.
Details describe_selection(const View& view, bool with_kernels = true);

}  // namespace weft::gui
