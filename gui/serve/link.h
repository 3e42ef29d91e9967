#pragma once

#include "gui/serve/parse/fields.h"
#include "gui/state/app.h"

namespace weft::serve {

/// The place that the App shows, for the page's URL. Times are from the run's first work.
Fields link_to(gui::App& app);

/// Takes an App to the place of a link, as the run, its analysis and any comparison become ready.
/// A field that does not fit the run is left out, and the status bar says so.
class LinkFollower {
 public:
  /// Opens the link's run.
  LinkFollower(gui::App& app, Fields link);

  /// Call it after each frame. Returns whether it has ended, there or because the user went on to
  /// another run.
  bool advance();
  const Fields& link() const { return link_; }

 private:
  std::string field(const std::string& name) const;
  /// Empty if the field is absent or wrong.
  std::vector<std::int64_t> numbers(const std::string& name, std::size_t count, std::int64_t least,
                                    std::int64_t most);
  std::optional<analysis::Interval> time(const std::string& name);
  void leave_out(const std::string& name);
  void start_second_timeline();
  void select(gui::View& view);
  void arrange_rows(gui::View& view);
  void show_place();

  gui::App* app_;
  Fields link_;
  bool has_started_second_ = false;
};

}  // namespace weft::serve
