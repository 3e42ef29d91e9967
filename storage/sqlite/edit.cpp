#include <fmt/format.h>

#include "storage/model/text.h"
#include "storage/sqlite/catalog.h"
#include "storage/sqlite/schema.h"
#include "storage/sqlite/store.h"
#include "weft/error.h"

namespace weft::store {
namespace {

/// Runs `change(database)` as one transaction. `first` must be a run: no store is created.
template <typename Change>
void edit_store(const std::filesystem::path& file, std::string_view first, const Change& change) {
  if (!open_to_read(file)) throw_no_such_run(file, first);
  Database database = open_to_write(file);
  Transaction transaction(database, Transaction::Kind::kWrite);
  change(database);
  transaction.commit();
}

std::int64_t existing_run(Database& database, const std::filesystem::path& file,
                          std::string_view name_or_id) {
  const std::optional<std::int64_t> id = find_run_id(database, name_or_id);
  if (!id) throw_no_such_run(file, name_or_id);
  return *id;
}

}  // namespace

std::vector<RunInfo> remove_runs(const std::filesystem::path& file,
                                 std::span<const std::string> names_or_ids) {
  std::vector<RunInfo> removed;
  if (names_or_ids.empty()) return removed;
  edit_store(file, names_or_ids.front(), [&](Database& database) {
    std::map<std::int64_t, RunInfo> runs;  // One run may be named twice.
    for (const std::string& name : names_or_ids) {
      const std::int64_t id = existing_run(database, file, name);
      runs[id] = read_run_info(database, id);
    }
    for (auto& [id, run] : runs) {
      Statement(database, "DELETE FROM runs WHERE id = ?").with(id).next();
      removed.push_back(std::move(run));
    }
  });
  return removed;
}

RunInfo rename_run(const std::filesystem::path& file, std::string_view name_or_id,
                   std::string_view new_name) {
  check_run_name(new_name);
  RunInfo run;
  edit_store(file, name_or_id, [&](Database& database) {
    const std::int64_t id = existing_run(database, file, name_or_id);
    if (const std::int64_t holder = find_run_id(database, new_name).value_or(id); holder != id) {
      throw Error(ErrorCode::kInvalidArgument,
                  fmt::format("run {} is called {} already. Choose another name, or rename that "
                              "run first.",
                              holder, new_name));
    }
    Statement(database, "UPDATE runs SET name = ? WHERE id = ?").with(new_name, id).next();
    run = read_run_info(database, id);
  });
  return run;
}

RunInfo set_note(const std::filesystem::path& file, std::string_view name_or_id,
                 std::string_view note) {
  RunInfo run;
  edit_store(file, name_or_id, [&](Database& database) {
    const std::int64_t id = existing_run(database, file, name_or_id);
    const std::string text = model::valid_utf8(note);
    Statement(database, "UPDATE runs SET note = nullif(?, '') WHERE id = ?").with(text, id).next();
    run = read_run_info(database, id);
  });
  return run;
}

}  // namespace weft::store
