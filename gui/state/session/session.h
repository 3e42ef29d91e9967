#pragma once

#include "gui/state/causes/what_if.h"
#include "gui/state/map/map_view.h"
#include "gui/state/run_list.h"
#include "gui/state/served/shared_runs.h"
#include "gui/state/session/compare.h"
#include "gui/state/session/hang_view.h"
#include "gui/state/settings.h"
#include "storage/model/text.h"

namespace weft::gui {

/// How the last action ended, for the status bar.
struct Message {
  std::string text;
  bool is_error = false;

  /// Calls `action`, and becomes what that throws.
  void catch_error(const auto& action) {
    try {
      action();
    } catch (const std::exception& error) {
      *this = {model::printable(error.what()), true};
    }
  }
};

/// What is open: a run, perhaps another to compare it with, and the tab below them.
class Session {
 public:
  /// With `shared`, every run comes from there.
  Session(const RunList& runs, Settings& settings, Message& message, SharedRuns* shared)
      : runs_(runs), settings_(settings), message_(message), shared_(shared) {}

  bool is_served() const { return shared_ != nullptr; }

  /// Starts to load, in place of whatever else is open or loading. `ranks` is as for load().
  void open(std::string source, std::string ranks = "");
  /// Opens those ranks of map(), beside some typical ones.
  void open_from_map(const MapChoice& choice);
  void close();
  /// Ends a load, or else the selection, or else the search.
  void cancel();
  /// These two wait for the open run, and for the other or the prediction. They throw what a
  /// load threw.
  void finish_loading();
  void finish_comparing();
  void poll();
  bool is_busy() const;

  const std::string& source() const { return source_; }
  const std::string& ranks() const { return ranks_; }
  bool is_current(const source::RunInfo& run) const {
    return source_ == run.name || source_ == std::to_string(run.id);
  }
  /// At most one of these three is set.
  const Loader* loader() const { return loader_.get(); }
  View* view();  ///< In a comparison, the side with the focus.
  const std::string& error() const { return failure_.text; }
  /// Dumps have this in place of a view(), and a recorded run that hung has both.
  HangView* hang() { return hang_ ? &*hang_ : nullptr; }
  /// A large run has this in place of a view().
  MapView* map() { return map_ ? &*map_ : nullptr; }
  /// That of view(), which must be set.
  Inspector& inspector();
  /// These three need a view(), and are of the open run even in a comparison.
  View& open_view() { return *view_; }
  WhatIf& what_if() { return *what_if_; }
  /// The `weft whatif` line that makes the levers' changes.
  std::string what_if_command() const;

  /// What a view lights: the walk that Details shows, or else its critical path if lights_path.
  std::span<const analysis::PathSegment> lit_path(const View& shown);
  /// Turns to the walk back from the selection. If that is shown already, it steps along it.
  void ask_why(int direction);

  /// Starts to load a run to compare the open one with, which takes the other side.
  void compare_with(const std::string& source, Side side = Side::kAfter);
  /// Whether the open run holds both forms of a fused op, or the store has its other form.
  bool can_compare_forms() const;
  void compare_forms();
  /// Ends a comparison; or compares forms if it can, and otherwise offers the stored runs.
  void toggle_comparison();
  /// As compare_with() was given it, or source() for two forms in one run. Empty with neither.
  std::string other_source() const { return compares_runs() ? other_source_ : ""; }
  const Loader* other_loader() const { return other_loader_.get(); }
  Comparison* comparison() { return comparison_.get(); }

  bool offers(Tab page) const {
    if (page == Tab::kHang) return hang_.has_value();
    return page != Tab::kDifferences || page == tab || compares_runs();
  }
  /// Also opens the dock.
  void show_tab(Tab page);
  /// Those that have any points. In a comparison they hold both runs' sweeps. It needs a view().
  std::vector<timeline::SizePlot> size_plots();

  analysis::Rules rules;  ///< For every run that is opened from now on.
  Tab tab = Tab::kFindings;
  bool lights_path = false;

 private:
  /// Where the ranks that are loading from a map are to be shown. They go by their numbers.
  struct MapTarget {
    std::optional<int> rank;
    std::optional<std::int64_t> step;
    std::string finding_kind;
  };

  bool compares_runs() const {
    return other_loader_ || (comparison_ && !comparison_->is_prediction());
  }
  std::unique_ptr<Loader> start_load(const std::string& source, const std::string& ranks) const;
  void show_map_target();
  void show_prediction();
  void stop_comparing();
  void take_other_run();

  const RunList& runs_;
  Settings& settings_;
  Message& message_;
  SharedRuns* shared_;
  std::string source_;
  std::string ranks_;
  MapTarget target_;
  std::string other_source_;
  Message failure_;
  std::unique_ptr<Loader> loader_;
  std::optional<View> view_;
  std::optional<Inspector> inspector_;
  std::optional<WhatIf> what_if_;
  std::optional<HangView> hang_;
  std::optional<MapView> map_;
  std::unique_ptr<Loader> other_loader_;
  Side other_side_ = Side::kAfter;
  std::unique_ptr<Comparison> comparison_;  // After view_, which it points to.
};

}  // namespace weft::gui
