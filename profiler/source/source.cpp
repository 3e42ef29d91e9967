#include "profiler/source/source.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "profiler/import/import.h"
#include "profiler/import/numbering.h"
#include "profiler/source/stored_figures.h"
#include "storage/model/text.h"
#include "storage/sqlite/store.h"
#include "weft/error.h"

namespace weft::source {
namespace {

bool may_tune_allocator = true;

/// Left alone, malloc comes to keep freed blocks of up to 32 MiB, and a large run's scratch columns
/// add up. This holds for the whole process.
void return_large_blocks_when_freed() {
  constexpr int kLargeBlockBytes = 4 << 20;
  if (!may_tune_allocator) return;
  mallopt(M_MMAP_THRESHOLD, kLargeBlockBytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kLargeBlockBytes);
}

bool path_exists(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// A trace opens even beside a store that cannot be used.
bool store_has_run(const std::filesystem::path& store, const std::string& name_or_id) {
  try {
    for (const RunInfo& run : list(store)) {
      if (run.name == name_or_id || std::to_string(run.id) == name_or_id) return true;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kBadInput) throw;
  }
  return false;
}

/// Its report would take many times the memory of the replay itself, which does not print one.
bool is_long_replay(const model::Run& run) {
  constexpr std::size_t kMostEvents = 5'000;
  return run.kind == "replay" && std::ranges::any_of(run.ranks, [](const model::Rank& rank) {
           return rank.event_count() > kMostEvents;
         });
}

[[noreturn]] void throw_unknown_source(const std::string& source,
                                       const std::filesystem::path& store) {
  const std::string file = model::printable(store.string());
  throw UnknownSource(fmt::format(
      "{}: no such file or folder, and {}", source.empty() ? "\"\"" : model::printable(source),
      path_exists(store) ? fmt::format("no such run in {}. `weft list` shows its runs.", file)
                         : fmt::format("no store at {}. Check the path, or --db.", file)));
}

}  // namespace

void leave_allocator_alone() { may_tune_allocator = false; }

std::filesystem::path store_path(const std::string& flag) {
  if (!flag.empty()) return flag;
  const char* variable = std::getenv("WEFT_DB");
  return variable != nullptr && *variable != '\0' ? variable : "weft.db";
}

std::vector<RunInfo> list(const std::filesystem::path& store) { return store::list_runs(store); }

bool names_a_path(const std::string& source, const std::filesystem::path& store) {
  return (source == "-" || path_exists(source)) &&
         (source.find('/') != std::string::npos || !store_has_run(store, source));
}

model::Run open(const std::string& source, const std::filesystem::path& store,
                const model::Progress& progress, model::Loading loading) {
  return_large_blocks_when_freed();
  if (names_a_path(source, store)) {
    const std::array paths = {std::filesystem::path(source)};
    return readers::read_run(paths, progress, loading);
  }
  std::optional<model::Run> run = store::load_run(store, source, progress, loading);
  if (!run) throw_unknown_source(source, store);
  readers::correct_stored_ranks(*run);
  if (path_exists(source)) {
    run->warn("ambiguous_source",
              fmt::format("This is the stored run. Write ./{} for the path of the same name.",
                          model::printable(source)));
  }
  return std::move(*run);
}

void check_can_save(const std::filesystem::path& store, const std::string& name) {
  store::check_can_save(store, name.empty() ? "run" : name);
}

std::int64_t save(model::Run& run, const std::filesystem::path& store,
                  const model::Progress& progress) {
  if (run.name.empty()) run.name = "run";
  if (is_long_replay(run)) return save_unanalysed(run, store);
  const StoredFigures figures(run);
  // The report of a large run takes longer than other writers of the store would wait.
  if (std::ranges::any_of(run.ranks, [](auto& rank) { return rank.stored != nullptr; })) {
    if (progress) progress("Analysing", 0);
    figures.wait();
  }
  return store::save_run(
      store, run, [&] { return figures.tables(); }, progress);
}

RunInfo import_traces(std::span<const std::filesystem::path> paths, const std::string& name,
                      const std::filesystem::path& store, const model::Progress& progress) {
  check_can_save(store, name);
  return_large_blocks_when_freed();
  model::Run run = readers::read_run(paths, progress, model::Loading::kOnDemand);
  return save_as(run, name, store, progress);
}

RunInfo save_as(model::Run& run, const std::string& name, const std::filesystem::path& store,
                const model::Progress& progress) {
  run.name = name.empty() ? model::printable(run.name) : name;
  if (!store::is_run_name(run.name)) run.name = "run-" + run.name;  // A folder called 2025.
  return store::find_run(store, std::to_string(save(run, store, progress)));
}

}  // namespace weft::source
