#include "gui/state/document.h"

#include <malloc.h>

#include "gui/state/left_to_finish.h"
#include "profiler/source/source.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::gui {
namespace {

void compact(analysis::Report& report) {
  for (analysis::RankReport& rank : report.ranks) {
    rank.exposure.pieces = std::vector<analysis::ExposedPiece>();  // Only the findings need them.
  }
  // The calls' short lists lie scattered over the analysis' freed scratch space, and keep its
  // pages. Once all are freed, they can be made again side by side.
  std::vector<model::EventId> events;
  std::vector<std::ptrdiff_t> counts;
  for (analysis::RankCalls& rank : report.collectives.ranks) {
    for (analysis::Call& call : rank.calls) {
      events.insert(events.end(), call.events.begin(), call.events.end());
      counts.push_back(std::ssize(call.events));
      call.events = std::vector<model::EventId>();
    }
  }
  malloc_trim(0);
  auto next = events.begin();
  auto count = counts.begin();
  for (analysis::RankCalls& rank : report.collectives.ranks) {
    for (analysis::Call& call : rank.calls) {
      call.events.assign(next, next + *count);
      next += *count++;
    }
  }
}

}  // namespace

Document::Document(model::Run source, const model::Progress& progress,
                   std::size_t most_events_to_wait_for)
    : run(std::move(source)), timeline(run, progress), unaligned_(timeline) {
  const bool waits = run.event_count() <= most_events_to_wait_for;
  if (waits && progress) progress("Analysing", 0);
  analysis_ =
      std::async(waits ? std::launch::deferred : std::launch::async, [this] { return analyse(); });
  if (waits) analysis_.wait();
}

Document::Analysis Document::analyse() const {
  Analysis result;
  try {
    auto report = std::make_unique<analysis::Report>(analysis::make_report(run));
    compact(*report);
    result.landmarks.emplace(timeline, *report);
    result.report = std::move(report);
  } catch (const std::exception& error) {
    result.error = model::printable(error.what());
  }
  malloc_trim(0);  // The analysis frees far more than it keeps.
  return result;
}

bool Document::is_analysing() const {
  return analysis_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

const analysis::Report* Document::report() const {
  return is_analysing() ? nullptr : analysis_.get().report.get();
}

std::string Document::analysis_error() const { return is_analysing() ? "" : analysis_.get().error; }

const timeline::Landmarks& Document::landmarks() const {
  if (is_analysing()) return unaligned_;
  const std::optional<timeline::Landmarks>& aligned = analysis_.get().landmarks;
  return aligned ? *aligned : unaligned_;
}

Loader::Loader(const std::string& source, const std::filesystem::path& store,
               const analysis::Rules& rules)
    : result_(std::async(std::launch::async, [this, source, store, rules] {
        const model::Progress progress = [this](std::string_view activity, double fraction) {
          report(activity, fraction);
        };
        model::Run run = source::open(source, store, progress);
        analysis::apply_rules(rules, run);
        return left_to_finish(std::make_unique<Document>(std::move(run), progress));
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
