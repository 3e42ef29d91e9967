#pragma once

#include <filesystem>

namespace weft::model {

/// A file or folder that is removed when this goes, or when a signal ends the program.
class Temporary {
 public:
  explicit Temporary(std::filesystem::path path);
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary();

  const std::filesystem::path& path() const { return path_; }
  void keep();

 private:
  std::filesystem::path path_;
  bool is_kept_ = false;
};

/// Makes a private folder in $TMPDIR. Throws Error(kSystem).
std::filesystem::path make_temporary_folder();

/// For a program's main(). SIGINT, SIGTERM and SIGHUP then remove all Temporaries and say so, and a
/// write past `ulimit -f` fails with an error instead of killing the program.
void clean_up_on_signals();

}  // namespace weft::model
