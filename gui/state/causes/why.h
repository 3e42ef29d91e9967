#pragma once

#include "gui/state/causes/walk.h"
#include "gui/state/session/view.h"
#include "gui/state/sorted_table.h"

namespace weft::gui {

/// "Why did this start so late?", of a view's selection. A walk stays while its own lines are
/// visited, and any other selection starts a new one.
class Why {
 public:
  /// The view must outlive this, and stay in place.
  explicit Why(View& view) : view_(&view) {}

  /// Null unless is_asked, an event or a collective is selected, and the document has its replay.
  const Walk* walk();
  /// The lines of walk(), which must be set.
  SortedTable& table() { return table_; }

  void show_line(std::size_t line);
  std::optional<std::size_t> shown_line() const { return shown_line_; }
  /// Goes back (1) or forward (-1) by a line. Back from the last, it starts a new walk there.
  void step(int direction);

  bool is_asked = false;

 private:
  View* view_;
  std::optional<EventRef> from_;
  Selection known_;  // What was selected when the walk was made, or a line was last shown.
  Walk walk_;
  SortedTable table_;
  std::optional<std::size_t> shown_line_;
};

}  // namespace weft::gui
