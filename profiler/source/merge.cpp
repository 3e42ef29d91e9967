#include <fmt/format.h>

#include <algorithm>

#include "profiler/import/import.h"
#include "profiler/import/input_files.h"
#include "profiler/import/numbering.h"
#include "profiler/source/source.h"
#include "storage/model/text.h"
#include "storage/sqlite/store.h"
#include "weft/error.h"

namespace weft::source {
namespace {

using std::filesystem::path;

[[noreturn]] void refuse_part(const path& file, std::string_view problem) {
  throw Error(ErrorCode::kBadInput,
              fmt::format("{}: {}", model::printable(file.string()), problem));
}

std::vector<path> list_stores(std::span<const path> paths) {
  std::vector<path> files;
  for (const path& named : paths) {
    if (!std::filesystem::exists(named)) refuse_part(named, "no such file or folder.");
    if (!std::filesystem::is_directory(named)) {
      files.push_back(named);
      continue;
    }
    const auto before = std::ssize(files);
    for (const auto& entry : std::filesystem::directory_iterator(named)) {
      if (entry.path().extension() == ".db") files.push_back(entry.path());
    }
    if (std::ssize(files) == before) refuse_part(named, "holds no store whose name ends in .db.");
    std::sort(files.begin() + before, files.end(), readers::NaturalOrder());
  }
  return files;
}

RunInfo find_part(const path& file, const std::string& part) {
  if (!part.empty()) return store::find_run(file, part);
  const std::vector<RunInfo> runs = list(file);
  if (runs.empty()) refuse_part(file, "holds no run. Check that its host's import has ended.");
  if (runs.size() > 1)
    refuse_part(file, fmt::format("holds {} runs. Name one with --run.", runs.size()));
  return runs[0];
}

}  // namespace

RunInfo merge_stores(std::span<const path> paths, const std::string& part, const std::string& name,
                     const path& store, const model::Progress& progress) {
  check_can_save(store, name);
  const std::vector<path> files = list_stores(paths);
  std::vector<RunInfo> runs;
  std::vector<std::function<model::Run()>> parts;
  for (const path& file : files) {
    runs.push_back(find_part(file, part));
    if (runs.back().kind != runs[0].kind) {
      refuse_part(file,
                  fmt::format("its run is of kind {}, and the first store's of kind {}. "
                              "Merge the parts of one job.",
                              model::printable(runs.back().kind), model::printable(runs[0].kind)));
    }
    parts.emplace_back([&, index = parts.size()] {
      if (progress)
        progress("Reading", static_cast<double>(index) / static_cast<double>(files.size()));
      std::optional<model::Run> run = store::load_run(files[index], std::to_string(runs[index].id),
                                                      {}, model::Loading::kOnDemand);
      if (!run) refuse_part(files[index], "its run was removed meanwhile.");
      readers::correct_stored_ranks(*run);
      return std::move(*run);
    });
  }
  model::Run run = readers::join_parts(parts);
  // Parts that were not named alike are each called after a file of their own.
  const bool share_name =
      std::ranges::count(runs, runs.at(0).name, &RunInfo::name) == std::ssize(runs);
  run.name = share_name ? runs[0].name : "merged";
  return save_as(run, name, store, progress);
}

}  // namespace weft::source
