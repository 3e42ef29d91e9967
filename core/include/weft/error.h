#pragma once

#include <stdexcept>
#include <string>

namespace weft {

enum class ErrorCode {
  kInvalidArgument,  ///< The call was refused before it did anything.
  kBadInput,         ///< A file or store is missing, damaged or of the wrong kind.
  kUnavailable,      ///< This build or machine lacks what was asked for.
  kSystem,           ///< The system or a library refused: no memory, a full disk.
  kTimeout,          ///< A peer did not arrive before the deadline.
  kMismatch,         ///< Ranks disagree about a call.
  kPeerFailed,       ///< Another rank died, left or failed.
  kAborted,          ///< The work was cancelled or interrupted.
};

/// The one exception type of weft. Its message is a single line: what failed, where, and the cure.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace weft
