#include "gui/state/forms.h"

#include <cctype>

#include "gui/state/file_browser.h"
#include "profiler/export/export.h"

namespace weft::gui {

std::vector<std::string> BenchForm::words() const {
  std::vector<std::string> words = {"bench", op};
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {flag, value});
  };
  add("--ranks", ranks);
  add("--backend", backend);
  if (takes_shape()) add("--shape", shape);
  if (takes_sizes()) {
    add("-b", min_bytes);
    add("-e", max_bytes);
    add("-f", "2");
  }
  add("--link", link);
  add("--name", name);
  return words;
}

std::string BenchForm::command_line() const {
  std::string line = "weft";
  for (const std::string& word : words()) {
    line += word.find(' ') == std::string::npos ? " " + word : " '" + word + "'";
  }
  return line;
}

void ExportForm::name_after(const std::string& run) {
  std::string stem = run;
  for (char& letter : stem) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '_') letter = '-';
  }
  const std::string ending = suffix().empty() ? writers::formats().front().suffix : suffix();
  file = std::filesystem::path(file).replace_filename(stem + ending).string();
}

void ExportForm::set_suffix(const std::string& suffix) {
  file = file.substr(0, file.size() - this->suffix().size()) + suffix;
}

std::string ExportForm::suffix() const {
  const writers::Format* format = writers::find_format(file);
  return format != nullptr ? format->suffix : "";
}

bool ExportForm::replaces_a_file() const {
  std::error_code unknown;
  return exists(typed_path(file), unknown);
}

}  // namespace weft::gui
