#include "profiler/import/input_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>
#include <set>
#include <system_error>

#include "profiler/import/input_error.h"

namespace weft::readers {
namespace {

namespace fs = std::filesystem;

/// Links to folders are followed, since jobs gather their nodes' output that way; each folder once.
std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  // The folders above count as visited: a link to one would bring in other jobs.
  std::set<fs::path> visited;
  for (fs::path above = fs::canonical(folder); visited.insert(above).second;) {
    above = above.parent_path();
  }
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
  for (const fs::recursive_directory_iterator end; entry != end; ++entry) {
    std::error_code broken_link;
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory(broken_link)) {
      if (!visited.insert(fs::canonical(entry->path())).second) entry.disable_recursion_pending();
    } else {
      entry.disable_recursion_pending();
      if (entry->is_regular_file(broken_link)) files.push_back(entry->path());
    }
  }
  std::ranges::sort(files, NaturalOrder());
  return files;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lower;
}

std::optional<int> number_after_word(std::string_view name, std::string_view word) {
  for (auto at = name.find(word); at != std::string_view::npos; at = name.find(word, at + 1)) {
    if (at > 0 && std::isalpha(static_cast<unsigned char>(name[at - 1])) != 0) continue;
    std::string_view rest = name.substr(at + word.size());
    if (rest.starts_with('-') || rest.starts_with('_')) rest.remove_prefix(1);
    int number = 0;
    const auto parsed = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (parsed.ec == std::errc() && number >= 0) return number;
  }
  return std::nullopt;
}

}  // namespace

bool NaturalOrder::operator()(const std::string& a, const std::string& b) const {
  return strverscmp(a.c_str(), b.c_str()) < 0;
}

std::vector<InputFile> list_input_files(std::span<const fs::path> paths) {
  std::vector<InputFile> files;
  std::set<fs::path> seen;
  const auto add = [&](const fs::path& path, bool is_named) {
    const bool is_regular = fs::is_regular_file(path);
    if (!seen.insert(is_regular ? fs::canonical(path) : path).second) return;
    files.push_back({path, is_regular ? fs::file_size(path) : 0, is_named});
  };
  for (const fs::path& path : paths) {
    try {
      if (path == "-") {
        if (seen.insert(path).second) files.push_back({path, 0, true});
        continue;
      }
      if (!fs::exists(path)) {
        throw Error(ErrorCode::kBadInput,
                    about_file(path, "no such file or folder. Check the path."));
      }
      if (fs::is_directory(path)) {
        for (const fs::path& file : files_under(path)) add(file, false);
      } else {
        add(path, true);
      }
    } catch (const fs::filesystem_error& error) {
      throw Error(ErrorCode::kBadInput, about_file(error.path1().empty() ? path : error.path1(),
                                                   unreadable(error.code())));
    }
  }
  return files;
}

std::string run_name_of(const fs::path& path) {
  if (path == "-") return "stdin";
  fs::path whole = fs::absolute(path).lexically_normal();
  if (!whole.has_filename()) whole = whole.parent_path();
  std::string name = whole.filename().string();
  for (const std::string_view suffix : {".gz", ".zst", ".xz", ".bz2", ".zip", ".tar", ".tgz",
                                        ".json", ".trace", ".pt", ".sqlite", ".nsys-rep"}) {
    if (name.size() > suffix.size() && lower_case(name).ends_with(suffix)) {
      name.resize(name.size() - suffix.size());
    }
  }
  return name.empty() ? "trace" : model::valid_utf8(name);
}

std::optional<int> rank_in_file_name(std::string_view name) {
  const std::string lower = lower_case(name);
  // "tp8" without the dash is the usual way to write a degree of parallelism.
  for (const std::string_view word : {"rank", "worker", "tp-"}) {
    if (const auto number = number_after_word(lower, word)) return number;
  }
  return std::nullopt;
}

std::string about_file(const fs::path& path, std::string_view text) {
  if (path == "-") return fmt::format("standard input: {}", text);
  return fmt::format("{}: {}", path.empty() ? "\"\"" : model::printable(path.string()), text);
}

}  // namespace weft::readers
