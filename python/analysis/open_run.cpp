#include "python/analysis/open_run.h"

#include "weft/error.h"

namespace weft::python {

model::Progress progress_until(const std::stop_token& stop) {
  return [stop](std::string_view /*activity*/, double /*fraction*/) {
    if (stop.stop_requested()) throw Error(ErrorCode::kAborted, "interrupted.");
  };
}

OpenRun::OpenRun(const std::string& source, const std::filesystem::path& store,
                 const source::RuleTexts& rules, const analysis::Selection& selection,
                 const std::stop_token& stop) {
  selection.check();
  const analysis::Rules user_rules = rules.read();
  const std::stop_callback forward(stop, [this] { stop_.request_stop(); });
  opened_.emplace(source::open(source, store, progress_until(stop)), user_rules, selection,
                  stop_.get_token());
}

tables::Results OpenRun::results() {
  if (!report_) report_ = make_report(analysis(), analysis().window());
  return {analysis(), *report_};
}

void OpenRun::call_in_turn(const std::function<void()>& work) {
  call_interruptibly([&](const std::stop_token& stop) {
    const std::lock_guard lock(mutex_);
    const bool was_stopped = stop_.stop_requested();
    if (was_stopped) stop_ = {};
    const std::stop_callback forward(stop, [this] { stop_.request_stop(); });
    if (was_stopped) {
      report_.reset();
      again_.reset();
      opened_->analysis.free_memory();
      again_ = std::make_unique<analysis::Analysis>(run(), opened_->analysis.selection(),
                                                    stop_.get_token());
    }
    work();
  });
}

}  // namespace weft::python
