#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weft::gui {

/// The open dialog's place in the file system.
class FileBrowser {
 public:
  struct Entry {
    std::filesystem::path path;
    bool is_folder = false;
    std::int64_t bytes = 0;
  };

  /// Lists a folder. One that cannot be read sets problem(), and the old list stays.
  void enter(const std::filesystem::path& folder);
  /// What `typed` names, or the folder itself if that is empty. If it is absent, sets problem().
  std::optional<std::filesystem::path> choose();

  const std::filesystem::path& folder() const { return folder_; }
  /// Folders first, then by name. Hidden files are left out.
  const std::vector<Entry>& entries() const { return entries_; }
  const std::string& problem() const { return problem_; }

  std::string typed;  ///< A path, absolute or from folder().

 private:
  std::filesystem::path folder_;
  std::vector<Entry> entries_;
  std::string problem_;
};

/// With a leading "~/" replaced by the home folder.
std::filesystem::path typed_path(const std::string& text);

}  // namespace weft::gui
