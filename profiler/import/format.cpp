#include "profiler/import/format.h"

#include <fmt/format.h>

#include <map>

#include "profiler/import/input_error.h"
#include "profiler/import/json/scan.h"

namespace weft::readers {
namespace {

/// Names break ties, so that the order of linking does not matter.
std::multimap<std::pair<Priority, std::string_view>, Format>& known_formats() {
  static std::multimap<std::pair<Priority, std::string_view>, Format> formats;
  return formats;
}

const RegisteredFormat kBlank({
    .name = "blank",
    .matches = [](std::string_view head) { return json_start(head).empty(); },
    .refusal = "is empty",
});

/// xz, bzip2, LZ4, or gzip within gzip, as a download can leave it.
bool is_packed_otherwise(std::string_view head) {
  return head.starts_with("\3757zXZ") || head.starts_with("BZh") ||
         head.starts_with("\x04\x22\x4D\x18") || head.starts_with("\x1F\x8B");
}

const RegisteredFormat kPackedOtherwise({
    .name = "compressed",
    .matches = is_packed_otherwise,
    .refusal = "is compressed twice, or not with gzip or zstd, and must be unpacked first",
});

/// By a byte order mark, or by the zeros around JSON's opening bracket.
bool is_wide_text(std::string_view head) {
  head = head.substr(0, sizeof(char32_t));
  return mentions(head, "\xFF\xFE") || mentions(head, "\xFE\xFF") ||
         (head.find('\0') != std::string_view::npos &&
          head.find_first_of("{[") != std::string_view::npos);
}

const RegisteredFormat kWideText({
    .name = "wide text",
    .matches = is_wide_text,
    .refusal = "looks like UTF-16 or UTF-32 text, which no profiler writes. Save it as UTF-8, as "
               "`iconv -f UTF-16 -t UTF-8` does",
});

}  // namespace

RegisteredFormat::RegisteredFormat(const Format& format) {
  known_formats().insert({{format.priority, format.name}, format});
}

const Format& detect_format(ByteSource& source) {
  const std::string_view head = source.peek(kHeadBytes);
  for (const auto& [order, format] : known_formats()) {
    if (!format.matches(head)) continue;
    if (format.refusal.empty()) return format;
    throw NotATrace(fmt::format("{}. {}", format.refusal, kTraceAdvice));
  }
  throw NotATrace(fmt::format("is not a trace. {}", kTraceAdvice));
}

}  // namespace weft::readers
