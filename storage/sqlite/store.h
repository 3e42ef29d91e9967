#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/progress.h"
#include "storage/model/run.h"
#include "storage/model/value.h"
#include "storage/sqlite/run_info.h"

/// One SQLite file of many runs; docs/store.md gives the format. Each call opens the file anew, so
/// any thread or process may call. A foreign, newer or damaged file is Error(kBadInput), and is
/// left as it is. Only save_run() creates a file.
namespace weft::store {

struct DerivedColumn {
  std::string name;
  const char* type = "";  ///< "INTEGER", "REAL" or "TEXT".
  std::function<model::Value(std::size_t row)> value;
};

/// Figures of one run, kept for SQL clients; weft itself derives them afresh. The store gains the
/// table or a column if it lacks it.
struct DerivedTable {
  std::string name;
  std::size_t size = 0;
  std::vector<DerivedColumn> columns;
};

/// One of them is `ranks`, whose `rank_index`, `rank` and `event_count` also serve to load the run.
using DerivedTables = std::vector<DerivedTable>;

/// Called once the run's events are written.
using Derive = std::function<DerivedTables()>;

/// Oldest first.
std::vector<RunInfo> list_runs(const std::filesystem::path& file);

/// Throws Error(kBadInput) if there is no such run, as do the calls that change one.
RunInfo find_run(const std::filesystem::path& file, std::string_view name_or_id);

/// Empty if there is no such run.
std::optional<model::Run> load_run(const std::filesystem::path& file, std::string_view name_or_id,
                                   const model::Progress& progress = {},
                                   model::Loading loading = model::Loading::kWhole);

/// A name is one line of printable text, and not a number, which would pass for an id.
bool is_run_name(std::string_view name);

/// Throws what save_run() would for this file and name, and changes nothing.
void check_can_save(const std::filesystem::path& file, std::string_view name);

/// Saves the run whole or not at all, and returns its id. If run.name is taken it gains a suffix
/// ("-2"). None of its ranks may be waiting in this store: a large save locks readers out.
std::int64_t save_run(const std::filesystem::path& file, model::Run& run, const Derive& derive,
                      const model::Progress& progress = {});

/// Rises when weft corrects a figure that it stores.
inline constexpr std::int64_t kFiguresVersion = 3;

// The next three look only at the tables' columns.

/// The ids of the runs that have earlier figures, or other columns than these.
std::vector<std::int64_t> runs_with_old_figures(const std::filesystem::path& file,
                                                const DerivedTables& tables);
/// False if there is no store.
bool lacks_columns(const std::filesystem::path& file, const DerivedTables& tables);
void add_columns(const std::filesystem::path& file, const DerivedTables& tables);

/// Writes `run` over run `id`, whole or not at all. Its id, name, note and date stay.
void replace_run(const std::filesystem::path& file, std::int64_t id, model::Run& run,
                 const DerivedTables& tables);

/// One state of the store, in a new file.
void copy_store(const std::filesystem::path& file, const std::filesystem::path& copy);

/// Removes all of these runs or none, and shrinks the file by what they took.
std::vector<RunInfo> remove_runs(const std::filesystem::path& file,
                                 std::span<const std::string> names_or_ids);

/// A name that another run has is Error(kInvalidArgument).
RunInfo rename_run(const std::filesystem::path& file, std::string_view name_or_id,
                   std::string_view new_name);

/// Replaces the run's note; an empty one clears it.
RunInfo set_note(const std::filesystem::path& file, std::string_view name_or_id,
                 std::string_view note);

}  // namespace weft::store
