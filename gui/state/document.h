#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <future>
#include <memory>
#include <mutex>

#include "profiler/analysis/rules.h"
#include "profiler/timeline/timeline.h"

namespace weft::gui {

/// A run and its index. It stays in place, since the index points into the run.
struct Document {
  explicit Document(model::Run source, const model::Progress& progress = {})
      : run(std::move(source)), timeline(run, progress) {}
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  const model::Run run;
  const timeline::Timeline timeline;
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
