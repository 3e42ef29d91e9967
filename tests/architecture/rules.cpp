#include "tests/architecture/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <optional>

#include "tests/support/files.h"

namespace weft::test {
namespace {

/// Needs no library, so it counts as a room of its own.
constexpr std::string_view kPayloadHeader = "core/include/weft/nvtx_payload.h";
/// Needs no library either, and every room throws it.
constexpr std::string_view kErrorHeader = "core/include/weft/error.h";

/// Needs no library either: the library chooses by it, and the report advises by it.
constexpr std::string_view kCostModelHeader = "core/fused/cost_model.h";

/// Each room may use the rooms listed for it, and theirs in turn.
const std::map<std::string_view, std::vector<std::string_view>> kRooms = {
    {kErrorHeader, {}},
    {kPayloadHeader, {}},
    {kCostModelHeader, {}},
    {"kernels/", {}},
    {"core/", {"kernels/", kPayloadHeader, kCostModelHeader}},
    {"storage/model/", {}},
    {"storage/sqlite/", {"storage/model/"}},
    {"profiler/spool/", {kPayloadHeader}},
    {"profiler/capture/", {"profiler/spool/"}},
    {"profiler/system/", {"storage/model/"}},
    {"profiler/calls/", {"storage/model/"}},
    {"profiler/import/",
     {"profiler/system/", "profiler/spool/", "profiler/calls/", "storage/sqlite/"}},
    {"profiler/analysis/", {"profiler/system/", "profiler/calls/", kCostModelHeader}},
    {"profiler/tables/", {"profiler/analysis/"}},
    {"profiler/timeline/", {"profiler/tables/"}},
    {"profiler/export/", {"profiler/timeline/"}},
    {"profiler/source/", {"profiler/import/", "profiler/tables/"}},
    {"profiler/record/", {"profiler/source/"}},
    {"profiler/job/", {"core/", "profiler/record/"}},
    {"profiler/bench/", {"profiler/job/"}},
    {"profiler/replay/", {"profiler/job/"}},
    {"profiler/cli/", {"profiler/bench/", "profiler/replay/", "profiler/export/"}},
    {"gui/", {"profiler/source/", "profiler/export/"}},
    {"python/analysis/", {"profiler/source/", "profiler/export/"}},
    {"python/collectives/", {"core/"}},
};

struct Library {
  std::string_view header_prefix;
  std::vector<std::string_view> folders;  ///< Where it may be included, public headers aside.
};

const std::vector<std::string_view> kGpuFolders = {"kernels/", "core/", "profiler/capture/",
                                                   "profiler/job/", "profiler/bench/"};
const std::vector<Library> kLibraries = {
    {"cuda", kGpuFolders}, {"cublas", kGpuFolders},    {"cupti", {"profiler/capture/"}},
    {"nccl", kGpuFolders}, {"mpi.h", {"core/"}},       {"imgui", {"gui/"}},
    {"GLFW/", {"gui/"}},   {"nanobind/", {"python/"}}, {"sqlite3", {"storage/sqlite/"}},
};

constexpr std::array<std::string_view, 2> kPublicFolders = {"core/include/", "kernels/include/"};

template <typename Folders>
bool is_under(std::string_view path, const Folders& folders) {
  return std::any_of(folders.begin(), folders.end(),
                     [&](std::string_view folder) { return path.starts_with(folder); });
}

/// The longest match, or empty.
std::string_view room_of(std::string_view path) {
  std::string_view found;
  for (const auto& [room, uses] : kRooms) {
    if (path.starts_with(room) && room.size() > found.size()) found = room;
  }
  return found;
}

bool may_use(std::string_view room, std::string_view other) {
  if (room == other || other == kErrorHeader) return true;
  const std::vector<std::string_view>& uses = kRooms.at(room);
  return std::any_of(uses.begin(), uses.end(),
                     [&](std::string_view used) { return may_use(used, other); });
}

std::string_view without_indent(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

std::optional<std::string> included_name(std::string_view line) {
  line = without_indent(line);
  if (!line.starts_with('#') || !without_indent(line.substr(1)).starts_with("include")) return {};
  line.remove_prefix(line.find_first_of("\"<") + 1);
  return std::string(line.substr(0, line.find_first_of("\">")));
}

/// Searches as the compiler does. Empty for a header from outside the project.
std::optional<std::string> project_header(const std::string& includer, const std::string& name) {
  using std::filesystem::path;
  for (const path& folder :
       {path(includer).parent_path(), path(), path(kPublicFolders[0]), path(kPublicFolders[1])}) {
    const path header = (folder / name).lexically_normal();
    if (std::filesystem::is_regular_file(source_dir() / header)) return header.string();
  }
  return {};
}

bool may_include(const std::string& path, const std::string& name) {
  const bool is_public = is_under(path, kPublicFolders);
  if (const std::optional<std::string> header = project_header(path, name)) {
    return may_use(room_of(path), room_of(*header)) &&
           (!is_public || is_under(*header, kPublicFolders));
  }
  return std::all_of(kLibraries.begin(), kLibraries.end(), [&](const Library& library) {
    return !name.starts_with(library.header_prefix) ||
           (!is_public && is_under(path, library.folders));
  });
}

}  // namespace

std::vector<std::string> include_violations(const std::string& path, std::string_view source) {
  if (room_of(path).empty()) return {fmt::format("{} is in no known room", path)};
  std::vector<std::string> violations;
  for (int number = 1; !source.empty(); ++number) {
    const std::string_view line = source.substr(0, source.find('\n'));
    source.remove_prefix(std::min(line.size() + 1, source.size()));
    const std::optional<std::string> name = included_name(line);
    if (name && !may_include(path, *name)) {
      violations.push_back(fmt::format("{}:{} may not include {}", path, number, *name));
    }
  }
  return violations;
}

}  // namespace weft::test
