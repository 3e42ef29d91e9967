#include "gui/state/document.h"

#include <malloc.h>

#include "profiler/source/source.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::gui {

Document::Document(model::Run source, const model::Progress& progress,
                   std::size_t most_events_to_wait_for, const analysis::Rules& rules)
    : opened_(std::move(source), rules, {}, stop_.get_token()),
      run(opened_.run),
      timeline(opened_.analysis, progress),
      unaligned_(timeline) {
  const bool waits = run.event_count() <= most_events_to_wait_for;
  if (waits && progress) progress("Analysing", 0);
  findings_ =
      std::async(waits ? std::launch::deferred : std::launch::async, [this] { return analyse(); });
  if (waits) findings_.wait();
}

Document::Findings Document::analyse() {
  Findings result;
  try {
    auto report = std::make_unique<analysis::Report>(analysis::make_report(opened_.analysis));
    for (analysis::RankReport& rank : report->ranks) {
      rank.exposure.pieces = std::vector<analysis::ExposedPiece>();  // Only the findings need them.
    }
    result.landmarks.emplace(timeline, *report);
    result.report = std::move(report);
  } catch (const std::exception& error) {
    result.error = model::printable(error.what());
  }
  opened_.analysis.free_memory();
  malloc_trim(0);  // The analysis frees far more than it keeps.
  return result;
}

const analysis::Analysis& Document::analysis() const {
  wait_for_analysis();
  return opened_.analysis;
}

bool Document::is_analysing() const {
  return findings_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

const analysis::Report* Document::report() const {
  return is_analysing() ? nullptr : findings_.get().report.get();
}

std::string Document::analysis_error() const { return is_analysing() ? "" : findings_.get().error; }

const timeline::Landmarks& Document::landmarks() const {
  if (is_analysing()) return unaligned_;
  const std::optional<timeline::Landmarks>& aligned = findings_.get().landmarks;
  return aligned ? *aligned : unaligned_;
}

Loader::Loader(const std::string& source, const std::filesystem::path& store,
               const analysis::Rules& rules)
    : result_(std::async(std::launch::async, [this, source, store, rules] {
        const model::Progress progress = [this](std::string_view activity, double fraction) {
          report(activity, fraction);
        };
        return std::make_shared<const Document>(source::open(source, store, progress), progress,
                                                Document::kMostEventsToWaitFor, rules);
      })) {}

Loader::Status Loader::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

bool Loader::ends_within(std::chrono::milliseconds patience) const {
  return result_.wait_for(patience) == std::future_status::ready;
}

void Loader::report(std::string_view activity, double fraction) {
  if (cancelled_) throw Error(ErrorCode::kAborted, "opening was cancelled.");
  const std::lock_guard lock(mutex_);
  status_ = {std::string(activity), fraction};
}

}  // namespace weft::gui
