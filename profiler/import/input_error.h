#pragma once

#include <cstdint>
#include <string>
#include <system_error>

#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::readers {

/// What is wrong with the file being read. read_run() puts the file's name before the message.
class BadFile : public Error {
 public:
  explicit BadFile(const std::string& message) : Error(ErrorCode::kBadInput, message) {}
};

/// A file of some other kind. In a folder it is passed over, which a damaged trace never is.
class NotATrace : public BadFile {
 public:
  using BadFile::BadFile;
};

/// No trace, but the dumps or the log of a job that hung.
class HangEvidence : public Error {
 public:
  explicit HangEvidence(const std::string& message) : Error(ErrorCode::kBadInput, message) {}
};

/// Compressed data that is cut off or damaged. What came before it has been delivered.
class BrokenStream : public BadFile {
 public:
  explicit BrokenStream(const std::string& problem)
      : BadFile(problem + ". Copy or export the trace again.") {}
};

// Past these a file is refused. Each is far above what real traces need.
inline constexpr int kMaxJsonDepth = 128;
inline constexpr std::size_t kMaxJsonStringBytes = 16 << 20;
/// An event, a header value, or a stretch of damage.
inline constexpr std::size_t kMaxJsonValueBytes = 64 << 20;
/// Compressed data may grow to any size up to the first, and beyond it by the second factor.
inline constexpr std::uint64_t kFreeExpansionBytes = 256 << 20;
inline constexpr std::uint64_t kMaxExpansion = 500;
/// A count that a file states is held to this, so that sums of counts fit in 64 bits.
inline constexpr std::int64_t kMaxStatedCount = std::int64_t{1} << 40;

[[noreturn]] inline void throw_past_limit(std::uint64_t offset, const std::string& problem) {
  throw BadFile("the value at byte " + std::to_string(offset) + " " + problem +
                ", which is past weft's limit. Remove it, or export the trace again.");
}

inline std::string unreadable(const std::error_code& error) {
  return "cannot be read: " + error.message() + ". Check the path and its permissions.";
}

/// The start of a text from a file, to quote in a message of one line.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t kMostBytes = 200;  // Names of kernels run to thousands.
  return model::printable(text.substr(0, kMostBytes));
}

inline constexpr const char* kTraceAdvice =
    "Give the JSON of torch.profiler's export_chrome_trace(), an export of Nsight Systems or JAX's "
    "*.trace.json.gz, or a folder of them.";

}  // namespace weft::readers
