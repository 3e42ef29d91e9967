#include "profiler/source/stored_figures.h"

#include <fmt/format.h>

#include "profiler/import/numbering.h"
#include "profiler/source/summaries.h"
#include "storage/sqlite/store.h"
#include "weft/error.h"

namespace weft::source {

CurrentStore::CurrentStore(const std::filesystem::path& store) : file_(store) {
  const std::vector<std::int64_t> ids = store::runs_with_old_figures(store);
  if (ids.empty()) return;
  try {
    store::check_can_save(store, "run");
  } catch (const Error&) {
    file_ = folder_.emplace(model::make_temporary_folder()).path() / "weft.db";
    store::copy_store(store, file_);
  }
  for (const std::int64_t id : ids) {
    try {
      std::optional<model::Run> run = store::load_run(file_, std::to_string(id));
      if (!run) continue;
      readers::correct_stored_ranks(*run);
      store::replace_run(file_, id, *run, summarise(*run));
    } catch (const Error& error) {
      // One damaged run must not keep a query from the others.
      warnings_.push_back(
          {"old_figures", 1,
           fmt::format("run {} keeps the figures of an earlier weft: {}", id, error.what())});
    }
  }
}

}  // namespace weft::source
