#include "gui/state/dialogs/file_browser.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "storage/model/text.h"

namespace weft::gui {

void FileBrowser::enter(const std::filesystem::path& folder) {
  std::error_code error;
  const std::filesystem::path place = canonical(folder, error);
  std::vector<Entry> found;
  std::filesystem::directory_iterator next;
  if (!error) next = std::filesystem::directory_iterator(place, error);
  for (; !error && next != std::filesystem::directory_iterator(); next.increment(error)) {
    if (next->path().filename().string().starts_with('.')) continue;
    std::error_code unknown;
    const bool is_folder = next->is_directory(unknown);
    const std::uintmax_t bytes = is_folder ? 0 : next->file_size(unknown);
    found.push_back({next->path(), is_folder, unknown ? 0 : static_cast<std::int64_t>(bytes)});
  }
  problem_ = error ? model::printable(folder.string() + ": " + error.message() + ".") : "";
  if (error) return;
  std::sort(found.begin(), found.end(), [](const Entry& a, const Entry& b) {
    if (a.is_folder != b.is_folder) return a.is_folder;
    return strverscmp(a.path.c_str(), b.path.c_str()) < 0;
  });
  folder_ = place;
  entries_ = std::move(found);
  typed.clear();
}

std::optional<std::filesystem::path> FileBrowser::choose() {
  std::filesystem::path path = typed.empty() ? folder_ : folder_ / typed_path(typed);
  if (std::error_code unknown; exists(path, unknown)) return path;
  problem_ = model::printable(path.string() + ": there is no such file or folder.");
  return std::nullopt;
}

std::filesystem::path typed_path(const std::string& text) {
  const char* home = std::getenv("HOME");
  return home != nullptr && text.starts_with("~/") ? home + text.substr(1) : text;
}

}  // namespace weft::gui
