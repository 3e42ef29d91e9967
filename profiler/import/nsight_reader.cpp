#include "profiler/import/nsight_reader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "profiler/import/input_error.h"
#include "profiler/import/nsight_cuda.h"
#include "profiler/import/nsight_nvtx.h"
#include "storage/model/temporary.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

constexpr std::size_t kNsightMagicBytes = 16;

/// As opposed to compressed, or a pipe: SQLite and nsys need a file to seek in.
bool lies_on_disk(ByteSource& source, const InputFile& file) {
  if (file.bytes == 0) return false;
  std::string start(kNsightMagicBytes, '\0');
  std::ifstream(file.path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == source.peek(kNsightMagicBytes);
}

std::filesystem::path copy_to_disk(ByteSource& source, const std::filesystem::path& copy) {
  std::ofstream out(copy, std::ios::binary);
  std::string buffer(1 << 20, '\0');
  while (const std::size_t bytes = out ? source.read(buffer) : 0) {
    out.write(buffer.data(), static_cast<std::streamsize>(bytes));
  }
  if (!out.flush()) throw BadFile("does not fit in the temporary folder. Set TMPDIR.");
  return copy;
}

model::Run read_nsight_database(const std::filesystem::path& file) {
  const NsightDatabase database(file);
  constexpr std::array kTelltales = {
      "StringIds",        "NVTX_EVENTS",      "CUPTI_ACTIVITY_KIND_KERNEL",
      "META_DATA_EXPORT", "EXPORT_META_DATA", "CUPTI_ACTIVITY_KIND_MEMCPY"};
  if (std::none_of(kTelltales.begin(), kTelltales.end(),
                   [&](const char* table) { return database.has_table(table); })) {
    throw NotATrace(
        "is an SQLite database, but no export of Nsight Systems. `nsys export --type sqlite "
        "REPORT.nsys-rep` makes one.");
  }
  NsightRanks ranks(database);
  read_nsight_cuda(database, ranks);
  read_nsight_nvtx(database, ranks);
  model::Run run = std::move(ranks).finish();
  if (run.ranks.empty()) {
    throw NotATrace(
        "is an export of Nsight Systems with no usable CUDA or NVTX events. Profile with "
        "--trace=cuda,nvtx.");
  }
  return run;
}

/// The wait status, or nothing if the program is not installed.
std::optional<int> run_logged(std::vector<std::string> words, const std::filesystem::path& log) {
  std::vector<char*> argv(words.size() + 1, nullptr);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return std::nullopt;
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::string first_logged_line(const std::filesystem::path& log) {
  std::string line;
  std::getline(std::ifstream(log) >> std::ws, line);
  return model::printable(line.substr(0, 200));
}

}  // namespace

bool is_weft_store(std::string_view first_bytes) {
  constexpr std::size_t kIdOffset = 68;  // Of SQLite's application id.
  return first_bytes.starts_with("SQLite format 3") && first_bytes.size() > kIdOffset &&
         first_bytes.substr(kIdOffset).starts_with("weft");
}

bool is_nsight_report(std::string_view first_bytes) {
  return first_bytes.starts_with("NVIDIA Tegra Profiler Report");
}

model::Run read_nsight_export(ByteSource& source, const InputFile& file) {
  if (lies_on_disk(source, file)) return read_nsight_database(file.path);
  const model::Temporary scratch(model::make_temporary_folder());
  return read_nsight_database(copy_to_disk(source, scratch.path() / "export.sqlite"));
}

model::Run read_nsight_report(ByteSource& source, const InputFile& file) {
  std::error_code ignored;
  const auto beside = std::filesystem::path(file.path).replace_extension(".sqlite");
  if (!file.is_named && beside != file.path && std::filesystem::exists(beside, ignored)) {
    throw NotATrace("is an Nsight Systems report whose export lies beside it.");
  }
  const model::Temporary scratch(model::make_temporary_folder());
  const auto report = lies_on_disk(source, file) && file.path.extension() == ".nsys-rep"
                          ? std::filesystem::absolute(file.path)
                          : copy_to_disk(source, scratch.path() / "report.nsys-rep");
  const auto exported = scratch.path() / "export.sqlite";
  std::vector<std::string> words = {"nsys",     "export", "--type=sqlite", "--quiet=true",
                                    "--output", exported, report};
  auto with_payloads = words;
  with_payloads.insert(with_payloads.end() - 1, "--include-blobs=true");
  std::optional<int> status = run_logged(with_payloads, scratch.path() / "first.log");
  if (!status) {
    throw BadFile(fmt::format(
        "is an Nsight Systems report, and nsys is not on PATH. Where it is, run `nsys export "
        "--type sqlite --include-blobs=true {}` and give weft the .sqlite file.",
        model::printable(file.path.filename().string())));
  }
  if (*status != 0) {  // Older releases lack that option.
    std::filesystem::remove(exported, ignored);
    status = run_logged(words, scratch.path() / "second.log");
  }
  if (status != 0) {
    throw BadFile(fmt::format(
        "`nsys export` failed: \"{}\". Check that the report is whole, and that nsys is no older "
        "than the one that made it.",
        first_logged_line(scratch.path() / "second.log")));
  }
  return read_nsight_database(exported);
}

}  // namespace weft::readers
