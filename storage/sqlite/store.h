#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/progress.h"
#include "storage/model/run.h"
#include "storage/sqlite/run_info.h"

/// One SQLite file of many runs; docs/store.md gives the format. Each call opens the file anew, so
/// any thread or process may call. A foreign, newer or damaged file is Error(kBadInput), and is
/// left as it is. Only save_run() creates a file.
namespace weft::store {

struct KernelRow {
  model::LabelId label = 0;
  std::string_view work;
  std::int64_t calls = 0;
  std::int64_t total_ns = 0;
  std::int64_t exposed_ns = 0;
};

struct StepRow {
  std::int64_t step = 0;  ///< Its number, as --steps takes it.
  std::int64_t start_ns = 0;
  std::int64_t duration_ns = 0;
  std::int64_t compute_ns = 0;
  std::int64_t comm_ns = 0;
  std::int64_t overlapped_ns = 0;
};

/// One rank's part in a collective.
struct CollectiveRow {
  std::int64_t collective_id = 0;  ///< The same on all the ranks that take part.
  std::string op;
  std::string group;  ///< Empty if unknown.
  std::optional<std::int64_t> bytes;
  std::int64_t event = 0;
  std::int64_t start_ns = 0;
  std::int64_t duration_ns = 0;
  std::optional<std::int64_t> wait_ns;
  std::int64_t exposed_ns = 0;
};

/// What is derived from a rank's events, kept for SQL clients. weft itself derives it afresh.
struct RankSummary {
  std::string_view basis;
  std::int64_t device_events = 0;
  std::int64_t span_ns = 0;
  std::int64_t compute_ns = 0;
  std::int64_t comm_ns = 0;
  std::int64_t overlapped_ns = 0;
  std::vector<KernelRow> kernels;
  std::vector<StepRow> steps;
  std::vector<CollectiveRow> collectives;
};

/// Oldest first.
std::vector<RunInfo> list_runs(const std::filesystem::path& file);

/// Throws Error(kBadInput) if there is no such run, as do the calls that change one.
RunInfo find_run(const std::filesystem::path& file, std::string_view name_or_id);

/// Empty if there is no such run.
std::optional<model::Run> load_run(const std::filesystem::path& file, std::string_view name_or_id,
                                   const model::Progress& progress = {});

/// A name is one line of printable text, and not a number, which would pass for an id.
bool is_run_name(std::string_view name);

/// Throws what save_run() would for this file and name, and changes nothing.
void check_can_save(const std::filesystem::path& file, std::string_view name);

/// Saves the run, with one summary for each rank, whole or not at all, and returns its id. If
/// run.name is taken it gains a suffix ("-2").
std::int64_t save_run(const std::filesystem::path& file, model::Run& run,
                      std::span<const RankSummary> summaries, const model::Progress& progress = {});

/// Rises when weft corrects a figure that it stores.
inline constexpr std::int64_t kFiguresVersion = 2;

/// The ids of the runs whose summaries an earlier weft derived.
std::vector<std::int64_t> runs_with_old_figures(const std::filesystem::path& file);

/// Writes `run` over run `id`, whole or not at all. Its id, name, note and date stay.
void replace_run(const std::filesystem::path& file, std::int64_t id, model::Run& run,
                 std::span<const RankSummary> summaries);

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
