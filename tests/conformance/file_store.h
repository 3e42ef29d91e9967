#pragma once

#include <filesystem>
#include <fstream>

#include "weft/store.h"

namespace weft::test {

/// A Store that processes can share: a file for each key.
class FileStore final : public Store {
 public:
  explicit FileStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void set(const std::string& key, const std::string& value) override {
    const std::filesystem::path draft = folder_ / (key + ".draft");
    std::filesystem::create_directories(draft.parent_path());
    std::ofstream(draft) << value;
    std::filesystem::rename(draft, folder_ / key);
  }

  std::optional<std::string> get(const std::string& key) override {
    std::ifstream file(folder_ / key);
    if (!file) return std::nullopt;
    return std::string(std::istreambuf_iterator<char>(file), {});
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace weft::test
