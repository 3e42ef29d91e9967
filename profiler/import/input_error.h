#pragma once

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

inline constexpr const char* kTraceAdvice =
    "Give the JSON file that torch.profiler's export_chrome_trace() writes, or a folder of them.";

}  // namespace weft::readers
