#include "storage/sqlite/catalog.h"

#include <fmt/format.h>

#include "storage/model/text.h"
#include "storage/sqlite/schema.h"
#include "storage/sqlite/store.h"
#include "weft/error.h"

namespace weft::store {
namespace {

model::Attributes read_run_attributes(Database& database, std::int64_t id) {
  Statement rows(database, "SELECT key, value FROM run_attributes WHERE run_id = ?");
  return read_attributes(rows.with(id));
}

std::vector<model::Warning> read_warnings(Database& database, std::int64_t id) {
  Statement rows(database,
                 "SELECT code, count, message FROM warnings WHERE run_id = ? ORDER BY position");
  std::vector<model::Warning> warnings;
  for (rows.with(id); rows.next();)
    warnings.push_back({rows.text(0), rows.integer(1), rows.text(2)});
  return warnings;
}

}  // namespace

model::Attributes read_attributes(Statement& keys_and_values) {
  model::Attributes attributes;
  while (keys_and_values.next())
    attributes.emplace(keys_and_values.text(0), keys_and_values.text(1));
  return attributes;
}

bool is_run_name(std::string_view name) {
  return name.find_first_not_of("0123456789 ") != std::string_view::npos &&
         !name.starts_with('-') && model::printable(name) == name;
}

void check_run_name(std::string_view name) {
  if (is_run_name(name)) return;
  throw Error(ErrorCode::kInvalidArgument,
              fmt::format("\"{}\" cannot name a run. Use one line of text that is not just a "
                          "number and does not start with '-'.",
                          model::printable(name)));
}

void throw_no_such_run(const std::filesystem::path& file, std::string_view name_or_id) {
  throw Error(ErrorCode::kBadInput,
              fmt::format("no run \"{}\" in {}. `weft list` shows its runs.",
                          model::printable(name_or_id), model::printable(file.string())));
}

std::optional<std::int64_t> find_run_id(Database& database, std::string_view name_or_id) {
  Statement found(database, "SELECT id FROM runs WHERE name = ?1 OR CAST(id AS TEXT) = ?1");
  if (!found.with(name_or_id).next()) return std::nullopt;
  return found.integer(0);
}

RunInfo read_run_info(Database& database, std::int64_t id) {
  Statement row(database,
                "SELECT name, kind, created_utc, rank_count, event_count, note, "
                "(SELECT name FROM runs WHERE fingerprint = run.fingerprint AND id < run.id "
                "ORDER BY id) FROM runs AS run WHERE id = ?");
  if (!row.with(id).next()) database.throw_damaged("its index of names is wrong");
  return {id,
          row.text(0),
          row.text(1),
          row.text(2),
          row.integer(3),
          row.integer(4),
          read_run_attributes(database, id),
          read_warnings(database, id),
          row.text(5),
          row.text(6)};
}

std::vector<RunInfo> list_runs(const std::filesystem::path& file) {
  std::optional<Database> database = open_to_read(file);
  if (!database) return {};
  const Transaction snapshot(*database, Transaction::Kind::kRead);
  std::vector<RunInfo> runs;
  for (Statement ids(*database, "SELECT id FROM runs ORDER BY id"); ids.next();) {
    runs.push_back(read_run_info(*database, ids.integer(0)));
  }
  return runs;
}

RunInfo find_run(const std::filesystem::path& file, std::string_view name_or_id) {
  if (std::optional<Database> database = open_to_read(file)) {
    const Transaction snapshot(*database, Transaction::Kind::kRead);
    if (const auto id = find_run_id(*database, name_or_id)) return read_run_info(*database, *id);
  }
  throw_no_such_run(file, name_or_id);
}

}  // namespace weft::store
