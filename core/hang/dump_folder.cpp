#include "core/hang/dump_folder.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <fstream>
#include <map>

#include "core/bootstrap/descriptor.h"

namespace weft::core {
namespace {

namespace fs = std::filesystem;

// In the default place. A job that its launcher restarts a few times keeps its first dumps.
constexpr std::size_t kJobsKept = 20;
constexpr const char* kJobPattern = "job-[0-9]*-[0-9]*-*";
constexpr const char* kDumpPattern = "weft_rank_*[0-9]";
constexpr const char* kTimeoutFile = ".first_timeout_ns";

fs::path path_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr ? value : "";
}

fs::path default_parent() {
  // The XDG specification says to ignore a relative path.
  if (const fs::path cache = path_in("XDG_CACHE_HOME"); cache.is_absolute())
    return cache / "weft/hangs";
  const fs::path home = path_in("HOME");
  return home.is_absolute() ? home / ".cache/weft/hangs" : "";
}

bool is_named(const fs::path& path, const char* pattern) {
  return fnmatch(pattern, path.filename().c_str(), 0) == 0;
}

// Anything that weft did not put there stays, and so does its folder.
void remove_old_jobs(const fs::path& new_job) try {
  std::multimap<fs::file_time_type, fs::path> jobs;
  for (const fs::directory_entry& entry : fs::directory_iterator(new_job.parent_path())) {
    if (entry.path() != new_job && is_named(entry, kJobPattern) &&
        fs::is_directory(entry.symlink_status()) && !fs::is_empty(entry))
      jobs.emplace(entry.last_write_time(), entry);
  }
  for (; jobs.size() >= kJobsKept; jobs.erase(jobs.begin())) {
    const auto& [time, job] = *jobs.begin();
    for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(job), {})) {
      if (is_named(file, kDumpPattern) || is_named(file, kTimeoutFile)) fs::remove(file);
    }
    if (rmdir(job.c_str()) != 0) fs::last_write_time(job, time);
  }
} catch (const fs::filesystem_error&) {  // NOLINT(bugprone-empty-catch)
  // Another job may be doing the same. The next failure tries again.
}

[[noreturn]] void throw_errno(int error) {
  throw std::system_error(error, std::generic_category());
}

// Does nothing if the file exists.
void write_new_file(const fs::path& path, std::string_view text) {
  // Past this limit, the kernel would kill the process before it refused.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && text.size() > limit.rlim_cur) throw_errno(EFBIG);
  const Descriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file && errno == EEXIST) return;
  if (!file) throw_errno(errno);
  while (!text.empty()) {
    const ssize_t written = write(file.get(), text.data(), text.size());
    if (written < 0 && errno != EINTR) throw_errno(errno);
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

}  // namespace

DumpFolder::DumpFolder(const JobId& job) {
  const fs::path chosen = path_in("WEFT_HANG_DIR");
  if (chosen == "off") return;
  is_default_ = chosen.empty();
  std::error_code ignored;
  const fs::path parent = is_default_ ? default_parent() : fs::absolute(chosen, ignored);
  if (parent.empty()) return;
  path_ = parent / fmt::format("job-{:%Y%m%d-%H%M%S}-{:08x}", fmt::gmtime(job.start_s),
                               static_cast<std::uint32_t>(job.random));
}

bool DumpFolder::exists() const { return !is_off() && access(path_.c_str(), F_OK) == 0; }

void DumpFolder::make() const {
  fs::path above;
  for (const fs::path& part : path_.parent_path()) {
    if (mkdir((above /= part).c_str(), S_IRWXU) == 0) continue;
    if (const int error = errno; access(above.c_str(), F_OK) != 0) throw_errno(error);
  }
  if (mkdir(path_.c_str(), S_IRWXU) == 0) {
    if (is_default_) remove_old_jobs(path_);
  } else if (errno != EEXIST) {
    throw_errno(errno);
  }
}

void DumpFolder::write_dump(int global_rank, const std::string& text) const {
  write_new_file(path_ / fmt::format("weft_rank_{}", global_rank), text);
}

void DumpFolder::note_timeout(std::int64_t time_ns) const {
  write_new_file(path_ / kTimeoutFile, fmt::format("{}\n", time_ns));
}

std::optional<std::int64_t> DumpFolder::first_timeout_ns() const {
  std::int64_t time_ns = 0;
  return std::ifstream(path_ / kTimeoutFile) >> time_ns ? std::optional(time_ns) : std::nullopt;
}

}  // namespace weft::core
