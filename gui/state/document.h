#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <future>
#include <memory>
#include <mutex>

#include "profiler/analysis/report.h"
#include "profiler/source/analysed_run.h"
#include "profiler/timeline/landmarks.h"

namespace weft::gui {

/// A run, its index and its analysis. It stays in place, since the others point into the run.
class Document {
  // First, since the public members point into them.
  std::stop_source stop_;
  source::AnalysedRun opened_;

 public:
  /// A run with more events than this is analysed on a thread of its own, and shown meanwhile.
  static constexpr std::size_t kMostEventsToWaitFor = 500'000;

  explicit Document(model::Run source, const model::Progress& progress = {},
                    std::size_t most_events_to_wait_for = kMostEventsToWaitFor,
                    const analysis::Rules& rules = {});
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  ~Document() { stop_.request_stop(); }

  /// Whether report() is yet to come. Keep drawing frames while it is.
  bool is_analysing() const;
  /// Null while is_analysing(), and if the analysis failed. Its exposures have no pieces.
  const analysis::Report* report() const;
  /// Why it failed, or empty.
  std::string analysis_error() const;
  void wait_for_analysis() const { findings_.wait(); }
  /// Waits until the report is made, since that ends by freeing stages.
  const analysis::Analysis& analysis() const;
  /// Clock offsets and steps. There are none until there is a report().
  const timeline::Landmarks& landmarks() const;

  const model::Run& run;
  const timeline::Timeline timeline;

 private:
  struct Findings {
    std::unique_ptr<const analysis::Report> report;
    std::optional<timeline::Landmarks> landmarks;
    std::string error;
  };

  Findings analyse();

  timeline::Landmarks unaligned_;
  std::shared_future<Findings> findings_;  // Last, so that it joins while the others live.
};

/// Opens a SOURCE on a thread of its own. Destroying it cancels the work.
class Loader {
 public:
  struct Status {
    std::string activity = "Opening";
    double fraction = 0;
  };

  Loader(const std::string& source, const std::filesystem::path& store,
         const analysis::Rules& rules = {});
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader() { cancelled_ = true; }

  Status status() const;
  bool ends_within(std::chrono::milliseconds patience) const;
  /// Waits for the document, or throws what opening it threw. Call it once.
  std::shared_ptr<const Document> take() { return result_.get(); }

 private:
  void report(std::string_view activity, double fraction);

  mutable std::mutex mutex_;
  Status status_;
  std::atomic<bool> cancelled_ = false;
  // Last, so that it joins the thread while the other members live.
  std::future<std::shared_ptr<const Document>> result_;
};

}  // namespace weft::gui
