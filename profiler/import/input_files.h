#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::readers {

struct InputFile {
  std::filesystem::path path;
  std::uint64_t bytes = 0;  ///< 0 for a pipe.
  bool is_named = false;    ///< By the user, as opposed to found in a folder.
};

/// Puts node2 before node10.
struct NaturalOrder {
  bool operator()(const std::string& a, const std::string& b) const;
};

/// The named files and all under the named folders but hidden ones, each once, in a fixed order.
std::vector<InputFile> list_input_files(std::span<const std::filesystem::path> paths);

/// The last part of the path, without the suffixes of traces.
std::string run_name_of(const std::filesystem::path& path);

/// The 3 of "rank-3", "rank_3", "rank3", "worker3" or "TP-3" in a file's name.
std::optional<int> rank_in_file_name(std::string_view name);

/// "path: text" on one line, whatever bytes the path holds.
std::string about_file(const std::filesystem::path& path, std::string_view text);

}  // namespace weft::readers
