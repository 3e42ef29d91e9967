#pragma once

#include <filesystem>

#include "gui/state/task.h"
#include "profiler/analysis/hang/diagnosis.h"
#include "profiler/source/analysed_run.h"
#include "profiler/source/run_map.h"
#include "profiler/timeline/landmarks.h"

namespace weft::gui {

/// What walks along the dependency graph and predictions start from.
using Replay = analysis::StepClock;

/// A run, its index and its analysis. It stays in place, since the others point into the run.
class Document {
  // First, since the public members point into them.
  std::stop_source stop_;
  source::AnalysedRun opened_;

 public:
  /// A run with more events than this is shown while it is analysed.
  static constexpr std::size_t kMostEventsToWaitFor = 500'000;

  /// Its analysis ends early if `stop` is requested, as it is when this is destroyed.
  explicit Document(model::Run source, const model::Progress& progress = {},
                    std::size_t most_events_to_wait_for = kMostEventsToWaitFor,
                    const analysis::Rules& rules = {}, std::stop_source stop = {});
  ~Document() { stop_.request_stop(); }

  bool has_timeline() const { return !map && !(diagnosis && run.ranks.empty()); }

  /// Whether report() is yet to come. Keep drawing frames while it is.
  bool is_analysing() const { return !findings_.is_done(); }
  /// Null while is_analysing(), and if the analysis failed. Its exposures have no pieces.
  const analysis::Report* report() const {
    return is_analysing() ? nullptr : findings_.result().report.get();
  }
  /// Why it failed, or empty.
  std::string analysis_error() const { return is_analysing() ? "" : findings_.result().error; }
  void wait_for_analysis() const { findings_.wait(); }
  /// Waits until the report is made, since that ends by freeing stages.
  const analysis::Analysis& analysis() const;
  /// Clock offsets and steps. There are none until there is a report().
  const timeline::Landmarks& landmarks() const {
    return report() != nullptr ? *findings_.result().landmarks : unaligned_;
  }

  /// The graph is freed after the report. The first call since starts to build it again, and this
  /// is null until that ends, or if it fails. These four are for the window's thread alone.
  const Replay* replay() const;
  bool is_building_replay() const { return replay_ && !replay_->is_done(); }
  /// Why there will be none, or empty.
  std::string replay_error() const;
  void wait_for_replay() const;

  const model::Run& run;
  const timeline::Timeline timeline;
  /// Of dumps, for which `run` is empty, or of a recorded run that hung.
  std::optional<hang::Diagnosis> diagnosis;
  /// Of a stored run that is too large to load, for which `run` is empty too.
  std::optional<source::RunMap> map;
  bool lacks_ranks = false;  ///< Only some were loaded. The first of run.warnings says which.
  std::optional<source::RunMap> whole;  ///< Of the large stored run that they are of.

 private:
  struct Findings {
    std::unique_ptr<const analysis::Report> report;
    std::unique_ptr<const timeline::Landmarks> landmarks;
    std::string error;
  };

  struct Rebuilt {
    std::unique_ptr<const Replay> replay;
    std::string error;
  };

  Findings analyse();

  timeline::Landmarks unaligned_;
  // Last, so that they join while the others live.
  Task<Findings> findings_;
  mutable std::optional<Task<Rebuilt>> replay_;
};

using Loader = Task<std::shared_ptr<const Document>>;

inline constexpr const char* kAllRanks = "all";

/// Starts to open a SOURCE, or the dumps or the log of a hang. `ranks` is as in "0,4-7", or
/// kAllRanks. With none, a large stored run gives its map.
std::unique_ptr<Loader> load(const std::string& source, const std::filesystem::path& store,
                             const analysis::Rules& rules, const std::string& ranks = "");

}  // namespace weft::gui
