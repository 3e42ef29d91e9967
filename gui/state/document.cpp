#include "gui/state/document.h"

#include "profiler/source/source.h"
#include "weft/error.h"

namespace weft::gui {

Loader::Loader(const std::string& source, const std::filesystem::path& store,
               const analysis::Rules& rules)
    : result_(std::async(std::launch::async, [this, source, store, rules] {
        const model::Progress progress = [this](std::string_view activity, double fraction) {
          report(activity, fraction);
        };
        model::Run run = source::open(source, store, progress);
        analysis::apply_rules(rules, run);
        return std::make_shared<const Document>(std::move(run), progress);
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
