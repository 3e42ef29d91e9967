#pragma once

#include "gui/state/session/view.h"
#include "gui/state/sorted_table.h"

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

/// For a tooltip: an event's title and facts, or a strip's for the time in view. Other places have
/// no facts.
Details describe_hit(const View& view, const timeline::Hit& hit);

}  // namespace weft::gui
