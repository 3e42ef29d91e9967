#include "gui/state/settings.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "profiler/export/output_file.h"

namespace weft::gui {
namespace {

constexpr std::size_t kMostRecent = 8;

/// Calls visit(name, value, least, most) for each number and switch.
void visit_settings(auto& settings, const auto& visit) {
  visit("dark", settings.dark, false, true);
  visit("runs_open", settings.runs_open, false, true);
  visit("dock_open", settings.dock_open, false, true);
  visit("runs_width", settings.runs_width, 100.0F, 2000.0F);
  visit("dock_share", settings.dock_share, 0.0F, 1.0F);
  visit("window_width", settings.window.width, kSmallestSize.width, kLongestSide);
  visit("window_height", settings.window.height, kSmallestSize.height, kLongestSide);
}

}  // namespace

void Settings::add_recent(const std::filesystem::path& path) {
  std::error_code missing;
  const std::string name = canonical(path, missing).string();
  if (missing || name.find('\n') != std::string::npos) return;
  std::erase(recent, name);
  recent.insert(recent.begin(), name);
  if (recent.size() > kMostRecent) recent.pop_back();
}

std::filesystem::path settings_path() {
  const auto folder_in = [](const char* variable) {
    const char* value = std::getenv(variable);
    return std::filesystem::path(value != nullptr && *value == '/' ? value : "");
  };
  std::filesystem::path folder = folder_in("XDG_CONFIG_HOME");
  if (folder.empty() && !folder_in("HOME").empty()) folder = folder_in("HOME") / ".config";
  return folder.empty() ? folder : folder / "weft" / "viewer.conf";
}

Settings read_settings(const std::filesystem::path& file) {
  Settings settings;
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    const std::size_t equals = line.find('=');
    if (equals == std::string::npos) continue;
    const std::string key = line.substr(0, equals);
    const std::string text = line.substr(equals + 1);
    if (key == "recent" && settings.recent.size() < kMostRecent) settings.recent.push_back(text);
    visit_settings(settings, [&](const char* name, auto& value, auto least, auto most) {
      auto read = value;
      if (key == name && std::istringstream(text) >> read && read >= least && read <= most) {
        value = read;
      }
    });
  }
  return settings;
}

void write_settings(const Settings& settings, const std::filesystem::path& file) {
  create_directories(file.parent_path());
  writers::write_whole_file(file, [&](std::ostream& out) {
    visit_settings(settings, [&](const char* name, auto value, auto /*least*/, auto /*most*/) {
      out << name << '=' << value << '\n';
    });
    for (const std::string& path : settings.recent) out << "recent=" << path << '\n';
  });
}

}  // namespace weft::gui
