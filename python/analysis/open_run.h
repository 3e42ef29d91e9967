#pragma once

#include <mutex>

#include "profiler/source/analysed_run.h"
#include "profiler/source/source.h"
#include "profiler/tables/report.h"
#include "python/analysis/calls.h"

namespace weft::python {

/// Cancels the reading of files.
model::Progress progress_until(const std::stop_token& stop);

/// An open run, which keeps its analysis from call to call.
class OpenRun : public std::enable_shared_from_this<OpenRun> {
 public:
  OpenRun(const std::string& source, const std::filesystem::path& store,
          const source::RuleTexts& rules, const analysis::Selection& selection,
          const std::stop_token& stop);

  /// Does `work` as call_interruptibly() does, and one at a time. The next four are for it alone.
  template <typename Work>
  auto ask(const Work& work) {
    std::optional<std::invoke_result_t<Work>> answer;
    call_in_turn([&] { answer.emplace(work()); });
    return std::move(*answer);
  }

  model::Run& run() { return opened_->run; }
  const analysis::Analysis& analysis() const { return again_ ? *again_ : opened_->analysis; }
  tables::Results results();
  std::stop_token stop() const { return stop_.get_token(); }

 private:
  void call_in_turn(const std::function<void()>& work);

  std::mutex mutex_;
  std::stop_source stop_;
  std::optional<source::AnalysedRun> opened_;
  /// An analysis that was asked to stop stays so. This one takes its place.
  std::unique_ptr<analysis::Analysis> again_;
  std::optional<analysis::Report> report_;
};

}  // namespace weft::python
