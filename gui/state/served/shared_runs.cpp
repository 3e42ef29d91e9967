#include "gui/state/served/shared_runs.h"

#include "gui/state/run_list.h"

namespace weft::gui {
namespace {

std::unique_ptr<Loader> refused_load() {
  return std::make_unique<Loader>(
      [](const auto& /*stop*/, const auto& /*progress*/) -> std::shared_ptr<const Document> {
        throw Error(ErrorCode::kInvalidArgument,
                    "A page shows only the stored runs and what `weft view` was started with. "
                    "Add a trace with `weft import`, then press F5.");
      });
}

/// A load that can be cancelled while `shared` goes on for the other pages.
std::unique_ptr<Loader> following(const std::shared_ptr<const Loader>& shared) {
  return std::make_unique<Loader>([shared](const auto& /*stop*/, const model::Progress& progress) {
    constexpr std::chrono::milliseconds kLongestWaitToCancel(20);
    while (!shared->is_done(kLongestWaitToCancel)) {
      const Loader::Status status = shared->status();
      progress(status.activity, status.fraction);
    }
    return std::shared_ptr<const Document>(shared, shared->result().get());
  });
}

}  // namespace

std::unique_ptr<Loader> SharedRuns::load(const std::string& source, const std::string& ranks) {
  std::string allowed = source;
  if (std::ranges::count(named_, source) == 0) {
    const RunList runs(store_);
    const auto run = std::ranges::find(runs.all, source, &source::RunInfo::name);
    if (run == runs.all.end()) return refused_load();
    allowed = std::to_string(run->id);  // A name with a slash in it would be read as a path.
  }
  std::erase_if(loads_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const Loader> shared = loads_[{allowed, ranks}].lock();
  if (!shared) loads_[{allowed, ranks}] = shared = gui::load(allowed, store_, rules_, ranks);
  return following(shared);
}

}  // namespace weft::gui
