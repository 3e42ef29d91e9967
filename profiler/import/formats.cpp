#include "profiler/import/formats.h"

#include <fmt/format.h>

#include <array>

#include "profiler/import/execution_trace.h"
#include "profiler/import/input_error.h"
#include "profiler/import/jax_devices.h"
#include "profiler/import/json_scan.h"
#include "profiler/import/nsight_reader.h"
#include "profiler/import/spool_reader.h"

namespace weft::readers {
namespace {

constexpr std::size_t kDetectionBytes = 64 << 10;

bool is_blank_file(std::string_view head) { return json_start(head).empty(); }

bool is_sqlite_file(std::string_view head) { return head.starts_with("SQLite format 3"); }

bool is_archive_file(std::string_view head) {
  constexpr std::size_t kTarMagicOffset = 257;
  return head.starts_with("PK\x03\x04") ||
         (head.size() > kTarMagicOffset && head.substr(kTarMagicOffset).starts_with("ustar") &&
          mentions(head, std::string_view("\0", 1)));
}

/// xz, bzip2, LZ4, or gzip within gzip, as a download can leave it.
bool is_packed_otherwise(std::string_view head) {
  return head.starts_with("\3757zXZ") || head.starts_with("BZh") ||
         head.starts_with("\x04\x22\x4D\x18") || head.starts_with("\x1F\x8B");
}

model::Run read_chrome_json(ByteSource& source, const ReadOptions& options) {
  return split_jax_devices(read_kineto(source, options));
}

/// An object's events can follow a header of any length, so its reader has the last word.
bool is_chrome_json(std::string_view head) {
  const std::string_view json = json_start(head);
  return json.starts_with('{') || (json.starts_with('[') && mentions(json, R"("ph")"));
}

// The first match decides.
constexpr std::array<Format, 9> kFormats = {{
    {.matches = is_blank_file, .refusal = "is empty"},
    {.matches = is_spool,
     .read_all = [](std::span<const std::filesystem::path> files) { return read_spools(files); }},
    {.matches = is_weft_store,
     .refusal = "is a weft store, to be named with --db (`weft list --db FILE` shows its runs)"},
    {.matches = is_sqlite_file, .read_file = read_nsight_export},
    {.matches = is_nsight_report, .read_file = read_nsight_report},
    {.matches = is_archive_file,
     .refusal = "is an archive in a pipe, three archives deep or under another name, and must be "
                "named as a file or unpacked"},
    {.matches = is_packed_otherwise,
     .refusal = "is compressed twice, or not with gzip or zstd, and must be unpacked first"},
    {.matches = is_execution_trace,
     .refusal = "is a PyTorch execution trace, which has no durations to measure, but "
                "`weft replay` reissues its communication"},
    {.matches = is_chrome_json, .read_one = read_chrome_json},
}};

}  // namespace

const Format& detect_format(ByteSource& source) {
  const std::string_view head = source.peek(kDetectionBytes);
  for (const Format& format : kFormats) {
    if (!format.matches(head)) continue;
    if (format.refusal.empty()) return format;
    throw NotATrace(fmt::format("{}. {}", format.refusal, kTraceAdvice));
  }
  throw NotATrace(fmt::format("is not a trace. {}", kTraceAdvice));
}

}  // namespace weft::readers
