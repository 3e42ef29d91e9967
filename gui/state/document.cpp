#include "gui/state/document.h"

#include <malloc.h>

#include "profiler/analysis/hang/recorded/recorded.h"
#include "profiler/source/hang.h"
#include "profiler/source/source.h"
#include "storage/model/text.h"

namespace weft::gui {

Document::Document(model::Run source, const model::Progress& progress,
                   std::size_t most_events_to_wait_for, const analysis::Rules& rules,
                   std::stop_source stop)
    : stop_(std::move(stop)),
      opened_(std::move(source), rules, {}, stop_.get_token()),
      run(opened_.run),
      timeline(opened_.analysis, progress),
      unaligned_(timeline),
      findings_([this](const auto& /*stop*/, const auto& /*progress*/) { return analyse(); }) {
  if (run.event_count() > most_events_to_wait_for) return;
  if (progress) progress("Analysing", 0);
  findings_.wait();
}

Document::Findings Document::analyse() {
  Findings result;
  try {
    auto report = std::make_unique<analysis::Report>(analysis::make_report(opened_.analysis));
    result.landmarks = std::make_unique<timeline::Landmarks>(timeline, *report);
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

const Replay* Document::replay() const {
  if (report() == nullptr) return nullptr;
  if (!replay_) {
    replay_.emplace([this](const auto& /*stop*/, const auto& /*progress*/) -> Rebuilt {
      try {
        return {std::make_unique<Replay>(opened_.analysis, analysis::kAllTime), ""};
      } catch (const std::exception& error) {
        return {nullptr, model::printable(error.what())};
      }
    });
  }
  return replay_->is_done() ? replay_->result().replay.get() : nullptr;
}

std::string Document::replay_error() const {
  return replay_ && replay_->is_done() ? replay_->result().error : analysis_error();
}

void Document::wait_for_replay() const {
  wait_for_analysis();
  replay();
  if (replay_) replay_->wait();
}

std::unique_ptr<Loader> load(const std::string& source, const std::filesystem::path& store,
                             const analysis::Rules& rules, const std::string& ranks) {
  return std::make_unique<Loader>(
      [=](const std::stop_token& stop, const model::Progress& progress) {
        // The document's analysis may outlive the load, so it has a stop of its own.
        std::stop_source own;
        const std::stop_callback pass_on(stop, [&] { own.request_stop(); });
        model::Run run;
        std::optional<hang::Diagnosis> diagnosis;
        const auto large = source::find_large_run(source, store);
        const bool is_map = large && ranks.empty();
        bool lacks_ranks = false;
        try {
          if (!is_map) {
            run = source::open(source, store, progress, model::Loading::kOnDemand);
            lacks_ranks =
                source::load_ranks(run, ranks == kAllRanks ? "" : ranks, large, store, progress);
          }
          if (!is_map && !lacks_ranks) diagnosis = hang::diagnose_if_hung(run);
        } catch (const source::HangEvidence&) {
          diagnosis = source::diagnose_hang(std::array{std::filesystem::path(source)}, progress);
        }
        // A choice on the map leads to a step or a finding, which only the analysis knows.
        auto document = std::make_shared<Document>(
            std::move(run), progress, lacks_ranks ? SIZE_MAX : Document::kMostEventsToWaitFor,
            rules, own);
        document->diagnosis = std::move(diagnosis);
        document->lacks_ranks = lacks_ranks;
        if (is_map) document->map = source::read_run_map(*large, store);
        if (large && lacks_ranks) document->whole = source::read_run_map(*large, store);
        if (document->map && !rules.empty()) {
          model::add_warning(document->map->run.warnings, "old_figures",
                             "The map shows the stored figures. Your rules apply to the ranks that "
                             "you open.");
        }
        return std::shared_ptr<const Document>(std::move(document));
      });
}

}  // namespace weft::gui
