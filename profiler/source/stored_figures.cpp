#include "profiler/source/stored_figures.h"

#include <fmt/format.h>

#include "profiler/import/numbering.h"
#include "profiler/source/saved_report.h"
#include "profiler/tables/report.h"
#include "storage/sqlite/spill.h"
#include "weft/error.h"

namespace weft::source {

StoredFigures::StoredFigures(model::Run& run) : analysis_(run) {
  for (model::Rank& rank : run.ranks) rank.events.args.seal();  // So that saving changes nothing.
  analysis_.collectives();  // Now, so that other writers of the store need not wait for it.
  // It is deferred where no thread can be started, as on a busy login node.
  reports_ = std::async(std::launch::async | std::launch::deferred, [this] {
    Reports reports{make_report(analysis_)};
    reports.of_all_ranks = reports.shown;
    for (analysis::RankReport& rank : reports.of_all_ranks.ranks) rank.is_shown = true;
    reports.of_all_ranks.collectives = analysis_.collectives();
    return reports;
  });
}

store::DerivedTables StoredFigures::tables() const {
  store::DerivedTables stored;
  for (const tables::NamedTable& named : tables::report_tables()) {
    if (named.sql_name.empty()) continue;
    const tables::Table table =
        named.make({analysis_, reports_.get().of_all_ranks}).in(tables::kSql);
    stored.push_back({std::string(named.sql_name), table.size, {}});
    for (const tables::Column& column : table.columns) {
      const char* type = column.is_text() ? "TEXT" : column.is_whole_number() ? "INTEGER" : "REAL";
      stored.back().columns.push_back({column.name, type, column.value});
    }
  }
  stored.push_back(saved_reports_table({analysis_, reports_.get().shown}));
  return stored;
}

CurrentStore::CurrentStore(const std::filesystem::path& store) : file_(store) {
  model::Run no_run;
  const StoredFigures no_figures(no_run);
  const store::DerivedTables columns = no_figures.tables();
  const std::vector<std::int64_t> ids = store::runs_with_old_figures(store, columns);
  if (ids.empty() && !store::lacks_columns(store, columns)) return;
  try {
    store::check_can_save(store, "run");
  } catch (const Error&) {
    file_ = folder_.emplace(model::make_temporary_folder()).path() / "weft.db";
    store::copy_store(store, file_);
  }
  store::add_columns(file_, columns);
  for (const std::int64_t id : ids) {
    try {
      std::optional<model::Run> run =
          store::load_run(file_, std::to_string(id), {}, model::Loading::kOnDemand);
      if (!run) continue;
      // Their rows are about to be replaced.
      store::Spill spill(model::Loading::kOnDemand);
      for (model::Rank& rank : run->ranks) {
        if (rank.stored) spill.put_away(rank);
      }
      readers::correct_stored_ranks(*run);
      store::replace_run(file_, id, *run, StoredFigures(*run).tables());
    } catch (const Error& error) {
      // One damaged run must not keep a query from the others.
      if (error.code() == ErrorCode::kSystem) throw;
      warnings_.push_back(
          {"old_figures", 1,
           fmt::format("run {} keeps earlier figures, or lacks some: {}", id, error.what())});
    }
  }
}

}  // namespace weft::source
