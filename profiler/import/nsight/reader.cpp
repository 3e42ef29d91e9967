// Reads the SQLite exports of Nsight Systems, and its reports by way of `nsys export`.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "profiler/import/format.h"
#include "profiler/import/input_error.h"
#include "profiler/import/json/scan.h"
#include "profiler/import/nsight/ranks.h"
#include "profiler/system/process.h"
#include "storage/model/temporary.h"

namespace weft::readers {
namespace {

constexpr std::string_view kSqliteMagic = "SQLite format 3";
constexpr std::string_view kReportMagic = "NVIDIA Tegra Profiler Report";

/// As opposed to compressed, or a pipe: SQLite and nsys need a file to seek in.
bool lies_on_disk(ByteSource& source, const InputFile& file) {
  if (file.bytes == 0) return false;
  std::string start(kSqliteMagic.size(), '\0');
  std::ifstream(file.path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == source.peek(kSqliteMagic.size());
}

std::filesystem::path copy_to_disk(ByteSource& source, const std::filesystem::path& copy) {
  std::ofstream out(copy, std::ios::binary);
  std::string buffer(kReadBlockBytes, '\0');
  while (const std::size_t bytes = out ? source.read(buffer) : 0) {
    out.write(buffer.data(), static_cast<std::streamsize>(bytes));
  }
  if (!out.flush()) throw BadFile("does not fit in the temporary folder. Set TMPDIR.");
  return copy;
}

model::Run read_nsight_database(const std::filesystem::path& file) {
  NsightTables tables(file);
  constexpr std::array kTelltales = {
      "StringIds",        "NVTX_EVENTS",      "CUPTI_ACTIVITY_KIND_KERNEL",
      "META_DATA_EXPORT", "EXPORT_META_DATA", "CUPTI_ACTIVITY_KIND_MEMCPY"};
  if (std::ranges::none_of(kTelltales, [&](const char* table) { return tables.has(table); })) {
    throw NotATrace(
        "is an SQLite database, but no export of Nsight Systems. `nsys export --type sqlite "
        "REPORT.nsys-rep` makes one.");
  }
  NsightRanks ranks(tables);
  read_nsight_events(tables, ranks);
  model::Run run = std::move(ranks).finish();
  if (run.ranks.empty()) {
    throw NotATrace(
        "is an export of Nsight Systems with no usable CUDA or NVTX events. Profile with "
        "--trace=cuda,nvtx.");
  }
  return run;
}

/// Returns the first line that it printed, if it fails.
std::optional<std::string> run_nsys(const std::vector<std::string>& words, const InputFile& file) {
  try {
    system::Process nsys({.arguments = words, .output = system::Output::kBoth});
    if (nsys.wait().code == 0) return std::nullopt;
    const std::string output(skip_space(nsys.output()));
    return excerpt(output.substr(0, output.find('\n')));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kBadInput) throw;
    throw BadFile(fmt::format(
        "is an Nsight Systems report, and nsys is not on PATH. Where it is, run `nsys export "
        "--type sqlite --include-blobs=true {}` and give weft the .sqlite file.",
        model::printable(file.path.filename().string())));
  }
}

model::Run read_nsight_export(ByteSource& source, const InputFile& file, std::size_t /*threads*/) {
  if (lies_on_disk(source, file)) return read_nsight_database(file.path);
  const model::Temporary scratch(model::make_temporary_folder());
  return read_nsight_database(copy_to_disk(source, scratch.path() / "export.sqlite"));
}

model::Run read_nsight_report(ByteSource& source, const InputFile& file, std::size_t /*threads*/) {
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
  std::vector<std::string> words = {"nsys",     "export", "--type=sqlite",        "--quiet=true",
                                    "--output", exported, "--include-blobs=true", report};
  if (run_nsys(words, file)) {
    words.erase(words.end() - 2);  // Older releases lack that option.
    std::filesystem::remove(exported, ignored);
    if (const auto failure = run_nsys(words, file)) {
      throw BadFile(fmt::format(
          "`nsys export` failed: \"{}\". Check that the report is whole, and that nsys is no older "
          "than the one that made it.",
          *failure));
    }
  }
  return read_nsight_database(exported);
}

bool is_weft_store(std::string_view head) {
  constexpr std::size_t kIdOffset = 68;  // Of SQLite's application id.
  return head.starts_with(kSqliteMagic) && head.size() > kIdOffset &&
         head.substr(kIdOffset).starts_with("weft");
}

const RegisteredFormat kNsightExport({
    .name = "nsight",
    .matches = [](std::string_view head) { return head.starts_with(kSqliteMagic); },
    .read = read_nsight_export,
});

const RegisteredFormat kNsightReport({
    .name = "nsight",
    .matches = [](std::string_view head) { return head.starts_with(kReportMagic); },
    .read = read_nsight_report,
});

const RegisteredFormat kWeftStore({
    .name = "store",
    .priority = Priority::kSpecialCase,
    .matches = is_weft_store,
    .refusal = "is a weft store, to be named with --db (`weft list --db FILE` shows its runs)",
});

}  // namespace
}  // namespace weft::readers
