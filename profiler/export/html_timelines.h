#pragma once

#include <string>

#include "profiler/analysis/report.h"
#include "profiler/export/export.h"
#include "profiler/timeline/layout/layout.h"

namespace weft::writers::html {

/// Inline pictures of a few ranks each, on aligned clocks. The arguments must outlive it.
class Timelines {
 public:
  Timelines(const analysis::Analysis& analysis, const analysis::Report& report,
            const ExportOptions& options);

  /// Empty if the run has nothing to draw.
  std::string whole_run() const;
  /// The finding's window, with its events outlined.
  std::string evidence_of(const analysis::Finding& finding) const;
  /// "12.1 ms to 14.0 ms", on the pictures' axis.
  std::string describe(analysis::Interval window) const;
  analysis::Interval extent() const { return landmarks_.extent; }
  const timeline::Theme& theme() const { return timeline::theme_for(options_->theme == "dark"); }

 private:
  struct View {
    analysis::Interval window;
    std::vector<std::size_t> ranks;
    std::size_t opened = 0;  ///< This rank shows its streams. In a small run, all do.
    std::vector<timeline::EventRef> evidence;
  };

  std::vector<std::size_t> choose_ranks(const std::vector<std::size_t>& first,
                                        std::size_t most) const;
  void add_rows(const View& view, std::size_t rank, std::vector<timeline::Row>& rows) const;
  std::string draw(const View& view) const;

  const analysis::Report* report_;
  const ExportOptions* options_;
  timeline::Timeline timeline_;
  timeline::Landmarks landmarks_;
  std::vector<std::size_t> by_exposure_;  // The most exposed rank first.
};

}  // namespace weft::writers::html
