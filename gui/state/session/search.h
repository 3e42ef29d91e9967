#pragma once

#include "gui/state/session/view.h"

namespace weft::gui {

/// The slices of a view whose names hold some text. Names are compared once per label, and the
/// matches are never sorted: a step costs one pass over them.
class Search {
 public:
  /// Takes what is in the search box. In a large run, finding it waits for the next step().
  void type(View& view, const std::string& text);
  const std::string& typed() const { return typed_; }
  /// Lights up the matches, whatever their case. Empty text ends the search.
  void find(View& view, const std::string& text);
  /// The same for one label, whose longest slice it also selects.
  void find_label(View& view, model::LabelId label);
  /// Selects the next match in time (1) or the one before (-1), and wraps around. The first step
  /// starts from the edge of the time in view.
  void step(View& view, int direction);

  std::size_t count() const { return matches_.size(); }
  /// "3 of 120", "120 matches", "no match", or empty with no query.
  std::string status() const;

  bool wants_keyboard = false;  ///< The search box is to take the focus.

 private:
  void gather(View& view, const std::vector<bool>& labels);
  void visit(View& view, EventRef match);

  std::string typed_;
  std::string query_;
  std::vector<EventRef> matches_;
  std::optional<EventRef> current_;
  std::int64_t earlier_matches_ = 0;
};

}  // namespace weft::gui
