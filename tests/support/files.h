#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace weft::test {

/// A new empty folder, removed with all that it holds.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  /// Writes a file, and the folders above it.
  std::filesystem::path write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);

std::filesystem::path source_dir();
std::filesystem::path build_dir();

/// Prints why the current case cannot do all its work on this machine. It then counts as skipped.
void report_skip(std::string_view reason);

/// A path under ../shared/traces. Those traces are not part of the project: where they are absent,
/// this reports a skip and returns nothing.
std::optional<std::filesystem::path> shared_trace(std::string_view name);

}  // namespace weft::test
