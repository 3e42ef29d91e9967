#include "tests/support/files.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace weft::test {

TempDir::TempDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "weft-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::write(std::string_view name, std::string_view content) const {
  auto file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

std::filesystem::path source_dir() { return WEFT_SOURCE_DIR; }

std::filesystem::path build_dir() { return WEFT_BINARY_DIR; }

std::optional<std::filesystem::path> shared_trace(std::string_view name) {
  auto path = source_dir().parent_path() / "shared" / "traces" / name;
  if (std::filesystem::exists(path)) return path;
  report_skip("../shared/traces/" + std::string(name) + " is absent");
  return std::nullopt;
}

}  // namespace weft::test
