#include "gui/state/document.h"

#include "profiler/source/source.h"
#include "weft/error.h"

namespace weft::gui {

Loader::Loader(const std::string& source, const std::filesystem::path& store)
    : result_(std::async(std::launch::async, [this, source, store] {
        const model::Progress progress = [this](std::string_view activity, double fraction) {
          report(activity, fraction);
        };
        return std::make_shared<const Document>(source::open(source, store, progress), progress);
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
