#include <fmt/format.h>

#include "storage/sqlite/catalog.h"
#include "storage/sqlite/derived.h"
#include "storage/sqlite/rank_blocks.h"
#include "storage/sqlite/schema.h"
#include "storage/sqlite/store.h"
#include "weft/error.h"

namespace weft::store {
namespace {

std::string free_name(Database& database, const std::string& wanted) {
  Statement taken(database, "SELECT 1 FROM runs WHERE name = ?");
  std::string name = wanted;
  for (int suffix = 2; taken.with(name).next(); ++suffix) {
    name = fmt::format("{}-{}", wanted, suffix);
  }
  return name;
}

/// Fills in a row of `runs` that has its name and date, and adds what else describes the run.
void describe_run(Database& database, std::int64_t id, const model::Run& run) {
  Statement(database,
            "UPDATE runs SET kind = ?, rank_count = ?, event_count = ?, checksum = ?, "
            "fingerprint = ? WHERE id = ?")
      .with(run.kind, run.ranks.size(), run.event_count(), description_checksum(run),
            fingerprint(run), id)
      .next();
  Statement attribute(database, "INSERT INTO run_attributes VALUES (?, ?, ?)");
  for (const auto& [key, value] : run.attributes) attribute.with(id, key, value).next();
  Statement warning(database, "INSERT INTO warnings VALUES (?, ?, ?, ?, ?)");
  for (std::size_t i = 0; i < run.warnings.size(); ++i) {
    const model::Warning& row = run.warnings[i];
    warning.with(id, i, row.code, row.count, row.message).next();
  }
  Statement label(database, "INSERT INTO labels VALUES (?, ?, ?, ?, ?)");
  std::size_t label_id = 0;
  for (const model::Label& row : run.labels) {
    label.with(id, label_id++, row.name, row.category, static_cast<std::int64_t>(row.phase)).next();
  }
}

class RankWriter {
 public:
  RankWriter(Database& database, std::int64_t run_id)
      : run_id_(run_id),
        attribute_(database, "INSERT INTO rank_attributes VALUES (?, ?, ?, ?)"),
        track_(database, "INSERT INTO tracks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)") {}

  void write_rows(std::size_t index, const model::Rank& rank) {
    for (const auto& [key, value] : rank.attributes) {
      attribute_.with(run_id_, index, key, value).next();
    }
    for (std::size_t id = 0; id < rank.tracks.size(); ++id) {
      const model::Track& row = rank.tracks[id];
      track_
          .with(run_id_, index, id, row.process_id, row.thread_id, row.process_name,
                row.thread_name, row.process_order, row.thread_order)
          .next();
    }
  }

 private:
  std::int64_t run_id_;
  Statement attribute_;
  Statement track_;
};

void write_run(Database& database, std::int64_t id, model::Run& run, const Derive& derive,
               const model::Progress& progress) {
  describe_run(database, id, run);
  RankWriter writer(database, id);
  for (std::size_t i = 0; i < run.ranks.size(); ++i) {
    if (progress)
      progress("Saving", static_cast<double>(i) / static_cast<double>(run.ranks.size()));
    run.ranks[i].events.args.seal();
    writer.write_rows(i, run.ranks[i]);
    write_blocks(database, {id, i}, *run.ranks[i].load_events());
  }
  const DerivedTables tables = derive();
  database.execute(missing_columns_sql(database, tables));
  for (const DerivedTable& table : tables) insert_rows(database, id, table);
  Statement ranks(database, "SELECT count(*) FROM ranks WHERE run_id = ?");
  if (!ranks.with(id).next() || ranks.integer(0) != std::ssize(run.ranks)) {
    throw Error(ErrorCode::kInvalidArgument, "a run needs a row of `ranks` for each rank.");
  }
  Statement(database, "UPDATE runs SET figures_version = ?, columns_hash = ? WHERE id = ?")
      .with(kFiguresVersion, columns_hash(tables), id)
      .next();
}

}  // namespace

void check_can_save(const std::filesystem::path& file, std::string_view name) {
  check_run_name(name);
  check_writable(file);
}

std::int64_t save_run(const std::filesystem::path& file, model::Run& run, const Derive& derive,
                      const model::Progress& progress) {
  check_run_name(run.name);
  Database database = open_to_write(file);
  Transaction transaction(database, Transaction::Kind::kWrite);
  run.name = free_name(database, run.name);
  Statement(database,
            "INSERT INTO runs (name, kind, created_utc, rank_count, event_count, checksum, "
            "fingerprint) VALUES (?, '', datetime('now'), 0, 0, 0, 0)")
      .with(run.name)
      .next();
  const std::int64_t id = database.integer("SELECT last_insert_rowid()");
  write_run(database, id, run, derive, progress);
  transaction.commit();
  return id;
}

std::vector<std::int64_t> runs_with_old_figures(const std::filesystem::path& file,
                                                const DerivedTables& tables) {
  std::optional<Database> database = open_to_read(file);
  if (!database) return {};
  constexpr std::int64_t kFirstFormatWithHash = 3;
  std::string sql = "SELECT id FROM runs";
  if (database->integer("PRAGMA user_version") >= kFirstFormatWithHash) {
    sql += fmt::format(" WHERE figures_version < {} OR columns_hash != {}", kFiguresVersion,
                       columns_hash(tables));
  }
  std::vector<std::int64_t> ids;
  for (Statement old(*database, sql.c_str()); old.next();) ids.push_back(old.integer(0));
  return ids;
}

bool lacks_columns(const std::filesystem::path& file, const DerivedTables& tables) {
  std::optional<Database> database = open_to_read(file);
  return database && !missing_columns_sql(*database, tables).empty();
}

void add_columns(const std::filesystem::path& file, const DerivedTables& tables) {
  Database database = open_to_write(file);
  Transaction transaction(database, Transaction::Kind::kWrite);
  database.execute(missing_columns_sql(database, tables));
  transaction.commit();
}

void replace_run(const std::filesystem::path& file, std::int64_t id, model::Run& run,
                 const DerivedTables& tables) {
  Database database = open_to_write(file);
  Transaction transaction(database, Transaction::Kind::kWrite);
  if (!find_run_id(database, std::to_string(id))) return;  // It was removed meanwhile.
  database.execute(missing_columns_sql(database, tables));
  std::vector<std::string> names = {"run_attributes",  "warnings", "labels",
                                    "rank_attributes", "tracks",   "blocks"};
  for (const DerivedTable& table : tables) names.push_back(table.name);
  for (const std::string& name : names) {
    database.execute(fmt::format("DELETE FROM {} WHERE run_id = {}", name, id));
  }
  write_run(database, id, run, [&] { return tables; }, {});
  transaction.commit();
}

void copy_store(const std::filesystem::path& file, const std::filesystem::path& copy) {
  Database database(file, false);
  const std::string name = copy.string();
  Database(copy, true).execute("PRAGMA user_version");  // VACUUM cannot create it from here.
  Statement(database, "VACUUM INTO ?").with(name).next();
}

}  // namespace weft::store
