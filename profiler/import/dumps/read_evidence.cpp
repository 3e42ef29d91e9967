#include "profiler/import/dumps/read_evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "profiler/import/dumps/job_files.h"
#include "profiler/import/dumps/watchdog_log.h"
#include "profiler/import/files/archives.h"
#include "profiler/import/format.h"
#include "profiler/import/input_error.h"
#include "profiler/import/json/scan.h"
#include "profiler/system/threads.h"

namespace weft::readers {
namespace {

/// Each holds a whole dump, and a few already outrun most disks.
constexpr std::size_t kMostDumpThreads = 16;

constexpr const char* kDumpAdvice =
    "To get dumps, set TORCH_FR_BUFFER_SIZE=2000, TORCH_NCCL_DUMP_ON_TIMEOUT=1 and "
    "TORCH_FR_DUMP_TEMP_FILE=FOLDER/rank_ for the job, and let it time out. Without the last, "
    "they go to ~/.cache/torch on each host.";

const RegisteredFormat kFlightRecorder({
    .name = "flight recorder",
    .priority = Priority::kSpecialCase,
    .matches = is_dump,
    .refusal = "is a flight-recorder dump, which `weft hang` reads",
});

void read_whole(ByteSource& source, std::string& bytes) {
  bytes.clear();
  for (std::size_t got = kReadBlockBytes; got > 0;) {
    const std::size_t size = bytes.size();
    if (size > kMaxDumpBytes) throw_dump_limit("bytes", kMaxDumpBytes);
    bytes.resize(size + kReadBlockBytes);
    got = source.read(std::span(bytes).subspan(size));
    bytes.resize(size + got);
  }
}

/// A job's folder holds checkpoints too, which start with a pickle or have zeros at once. A log
/// may have zeros further on, where several hosts wrote to it.
void scan_log(ByteSource& source, WatchdogLog& log) {
  constexpr std::size_t kMagicBytes = 16;
  const std::string_view head = source.peek(kMagicBytes);
  if (head.starts_with('\x80') || head.find('\0') != std::string_view::npos) return;
  std::string block(kReadBlockBytes, '\0');
  try {
    while (const std::size_t bytes = source.read(block)) log.add({block.data(), bytes});
  } catch (const BrokenStream&) {
    log.add("\n");  // What came before the damage counts.
  }
  log.end_file();
}

class EvidenceReader {
 public:
  EvidenceReader(const std::vector<InputFile>& files, const model::Progress& progress)
      : files_(files), progress_(progress), found_(files.size()) {}

  calls::Evidence read(const std::filesystem::path& first_path) && {
    const std::size_t threads = std::min({system::worker_count(), files_.size(), kMostDumpThreads});
    system::run_on_threads(std::max<std::size_t>(threads, 1), [&] { read_dumps(); });
    const bool has_dumps =
        std::ranges::any_of(found_, [](auto& one) { return one.content.has_value(); });
    if (has_dumps) {
      calls::Evidence evidence = std::move(tables_).take();
      assemble_job(std::move(found_), evidence);
      const auto is_blank = [](const calls::Dump& dump) {
        return dump.entries.empty() && !dump.is_filtered;
      };
      if (!std::ranges::all_of(evidence.dumps, is_blank)) return evidence;
      found_.clear();
    }
    for (const InputFile& file : files_) {
      try {
        if (file.bytes > 0) scan_log(*open_bytes(file.path), log_);
      } catch (const BadFile&) {
        continue;  // It was tried as a dump, which kept the reason.
      }
    }
    const auto broken =
        std::ranges::find_if(found_, [](auto& one) { return !one.problem.empty(); });
    if (log_.has_timeout()) {
      calls::Evidence evidence = log_.evidence();
      if (broken != found_.end())
        model::add_warning(evidence.warnings, "unreadable_dump",
                           about_file(broken->path, broken->problem));
      if (!evidence.dumps.empty()) return evidence;
    }
    if (broken != found_.end())
      throw Error(ErrorCode::kBadInput, about_file(broken->path, broken->problem));
    const char* lack = has_dumps
                           ? "has dumps with no calls, so the flight recorder was off"
                           : "holds no flight-recorder dump, and no timeout of the NCCL watchdog";
    throw Error(ErrorCode::kBadInput,
                about_file(first_path, fmt::format("{}. {}", lack, kDumpAdvice)));
  }

 private:
  void read_dumps() {
    Document document;
    std::string bytes;
    for (std::size_t index = next_++; index < files_.size(); index = next_++) {
      const InputFile& file = files_[index];
      FoundFile& found = found_[index];
      found.path = file.path;
      try {
        const auto source = open_bytes(file.path);
        const std::string_view head = source->peek(kHeadBytes);
        // A pickle that the user names is refused with the reason.
        found.looks_like_dump = is_dump(head) || (file.is_named && head.starts_with('\x80'));
        if (found.looks_like_dump) {
          read_whole(*source, bytes);
          found.content = read_dump(bytes, document, tables_);
        } else if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
          found.problem = "is UTF-16 text. Save it as UTF-8, as `iconv -f UTF-16 -t UTF-8` does.";
        } else if (files_.size() == 1 && is_archive(head)) {
          found.problem = fmt::format("{}.", kArchiveRefusal);
        } else if (file.bytes == 0) {
          const std::lock_guard lock(mutex_);
          scan_log(*source, log_);  // A pipe can be read only once.
        }
      } catch (const BadFile& error) {
        found.problem = error.what();
      }
      const std::lock_guard lock(mutex_);
      if (progress_)
        progress_("Reading", static_cast<double>(++done_) / static_cast<double>(files_.size()));
    }
  }

  const std::vector<InputFile>& files_;
  const model::Progress& progress_;
  std::vector<FoundFile> found_;
  std::atomic<std::size_t> next_ = 0;
  DumpTables tables_;
  std::mutex mutex_;  // For what follows, and for the progress.
  std::size_t done_ = 0;
  WatchdogLog log_;
};

}  // namespace

calls::Evidence read_evidence(std::span<const std::filesystem::path> paths,
                              const model::Progress& progress) {
  if (paths.empty())
    throw Error(ErrorCode::kBadInput, fmt::format("no dump was named. {}", kDumpAdvice));
  calls::Evidence evidence;
  const auto read = [&](const std::vector<InputFile>& files, const NameArchives& /*named*/) {
    evidence = EvidenceReader(files, progress).read(paths.front());
    return evidence.warnings;
  };
  evidence.warnings = with_unpacked(list_input_files(paths), read);
  evidence.name = run_name_of(paths.front());
  return evidence;
}

bool holds_hang_evidence(const std::vector<InputFile>& files) {
  return std::ranges::any_of(files, [](const InputFile& file) {
    if (file.bytes == 0) return false;
    try {
      const auto source = open_bytes(file.path);
      if (is_dump(source->peek(kHeadBytes))) return true;
      WatchdogLog log;
      scan_log(*source, log);
      return log.has_timeout();
    } catch (const BadFile&) {
      return false;
    }
  });
}

}  // namespace weft::readers
