#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "storage/model/progress.h"
#include "storage/model/run.h"
#include "storage/sqlite/run_info.h"
#include "weft/error.h"

namespace weft::source {

/// Reading a run tunes malloc for the whole process. Code that is a guest in another program, such
/// as Python, calls this first.
void leave_allocator_alone();

/// `flag` unless it is empty, else $WEFT_DB, else weft.db in the current folder.
std::filesystem::path store_path(const std::string& flag);

using store::RunInfo;

/// The stored runs, oldest first. A store that does not exist has none, and is not created.
std::vector<RunInfo> list(const std::filesystem::path& store);

/// What open() throws for a source that is neither a path nor a run.
class UnknownSource : public Error {
 public:
  explicit UnknownSource(const std::string& message) : Error(ErrorCode::kBadInput, message) {}
};

/// Opens a run of the store by name or id, or reads a trace file or folder without saving it.
/// If `source` could be either, it is the run, with a warning; "./name" is always the path.
model::Run open(const std::string& source, const std::filesystem::path& store,
                const model::Progress& progress = {},
                model::Loading loading = model::Loading::kWhole);

/// Whether open() takes `source` for a path.
bool names_a_path(const std::string& source, const std::filesystem::path& store);

/// Throws what save() would for a store or a name that cannot be used, and changes nothing. Call
/// it before long work. An empty name stands for one that is yet to be chosen.
void check_can_save(const std::filesystem::path& store, const std::string& name);

/// Saves the run and its derived tables, whole or not at all, and returns its id. If run.name is
/// taken it gains a suffix ("-2"): no stored run is ever replaced.
std::int64_t save(model::Run& run, const std::filesystem::path& store,
                  const model::Progress& progress = {});

/// Saves the run as `name`. If that is empty, run.name is made into a name that the store takes.
RunInfo save_as(model::Run& run, const std::string& name, const std::filesystem::path& store,
                const model::Progress& progress = {});

/// Reads traces as the ranks of one run and saves it as `name`, or named after the first path.
RunInfo import_traces(std::span<const std::filesystem::path> paths, const std::string& name,
                      const std::filesystem::path& store, const model::Progress& progress = {});

/// Saves the ranks of several stores as one run. Of each it takes the run `part`, or if that is
/// empty its only run. A folder stands for the stores in it.
RunInfo merge_stores(std::span<const std::filesystem::path> paths, const std::string& part,
                     const std::string& name, const std::filesystem::path& store,
                     const model::Progress& progress = {});

}  // namespace weft::source
