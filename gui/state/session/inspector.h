#pragma once

#include "gui/state/causes/path_tables.h"
#include "gui/state/causes/why.h"
#include "gui/state/session/details.h"
#include "gui/state/session/search.h"
#include "profiler/timeline/plots/size_plot.h"
#include "profiler/timeline/plots/time_bars.h"

namespace weft::gui {

/// What the dock shows of one view, and what clicks there do. Each part is made when it is first
/// asked for. All but search and details need the document's report.
class Inspector {
 public:
  /// The view must outlive this, and stay in place.
  explicit Inspector(View& view) : why(view), view_(&view) {}

  /// Indices into the report's findings, without those that repeat a cause.
  std::vector<std::size_t> listed_findings() const;
  /// Zooms to a finding, selects its evidence, and opens the rank at fault with its host rows.
  void show_finding(std::size_t index);
  std::optional<std::size_t> shown_finding() const { return shown_finding_; }

  /// Of the view's selection. A range gets its kernels once it is no longer being dragged.
  Details& details(bool is_dragging = false);
  /// Selects what a row of the details' table stands for.
  void show_details_row(std::size_t row);
  std::optional<std::size_t> selected_details_row() const;

  PathTables& path();

  SortedTable& collectives();
  void show_collective(std::size_t row);

  SortedTable& kernels();
  /// Searches for the kernel, and selects its longest call.
  void show_kernel(std::size_t row);
  std::optional<std::size_t> selected_kernel() const;

  /// None unless the run is a benchmark.
  const std::vector<analysis::SweepPoint>& sweep();
  /// Why a benchmark's results could not be read, or empty.
  const std::string& sweep_error() const { return sweep_error_; }
  /// The index in the report's steps of the one whose breakdown is plotted. Empty for all time.
  std::optional<std::size_t> plotted_step() const { return plotted_step_; }
  /// Moves on by 1 or -1, in a ring of the steps and the whole trace.
  void turn_plotted_step(int direction);
  /// Of each rank that has that step.
  std::vector<timeline::TimeBar> breakdown() const;

  Search search;
  Why why;

 private:
  const analysis::Report& report() const { return *view_->document().report(); }

  View* view_;
  std::optional<std::size_t> shown_finding_;
  Details details_;
  Selection described_;
  const timeline::Landmarks* described_with_ = nullptr;
  bool details_are_whole_ = true;
  std::optional<PathTables> path_;
  std::optional<SortedTable> collectives_;
  std::optional<SortedTable> kernels_;
  std::optional<std::vector<analysis::SweepPoint>> sweep_;
  std::string sweep_error_;
  std::optional<std::size_t> plotted_step_;
};

}  // namespace weft::gui
