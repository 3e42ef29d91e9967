#pragma once

#include <cstdint>
#include <string>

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

/// Compressed data that is cut off or damaged. What came before it has been delivered.
class BrokenStream : public BadFile {
 public:
  explicit BrokenStream(const std::string& problem)
      : BadFile(problem + ". Copy or export the trace again.") {}
};

[[noreturn]] inline void throw_past_limit(std::uint64_t offset, const std::string& problem) {
  throw BadFile("the value at byte " + std::to_string(offset) + " " + problem +
                ", which is past weft's limit. Remove it, or export the trace again.");
}

inline constexpr const char* kTraceAdvice =
    "Give the JSON of torch.profiler's export_chrome_trace(), an export of Nsight Systems or JAX's "
    "*.trace.json.gz, or a folder of them.";

}  // namespace weft::readers
