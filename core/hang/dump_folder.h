#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace weft::core {

/// Tells a job from all others. Rank 0 chooses it.
struct JobId {
  std::int64_t start_s = 0;
  std::uint64_t random = 0;

  bool operator==(const JobId& other) const = default;
};

/// Where the ranks of one job leave their dumps: a new folder within WEFT_HANG_DIR, or else within
/// weft/hangs in the user's cache folder. It exists only once a rank has failed.
class DumpFolder {
 public:
  /// Reads the environment.
  explicit DumpFolder(const JobId& job);

  bool is_off() const { return path_.empty(); }
  bool exists() const;
  const std::filesystem::path& path() const { return path_; }

  /// These three throw std::system_error, and replace no file.
  void make() const;
  void write_dump(int global_rank, const std::string& text) const;
  void note_timeout(std::int64_t time_ns) const;
  /// When the first rank reached its deadline, if one has.
  std::optional<std::int64_t> first_timeout_ns() const;

 private:
  std::filesystem::path path_;
  bool is_default_ = false;
};

}  // namespace weft::core
