#pragma once

#include <string>

#include "core/runtime/call_info.h"

namespace weft::core {

/// What the ranks of a job know and strangers do not.
struct Secret {
  std::string text;    ///< Never to be shown or sent.
  std::string source;  ///< For messages: "WEFT_SECRET", or the file's path.
};

/// WEFT_SECRET, or else the file weft/secret in the user's configuration folder, which is made if
/// it is missing. Any number of ranks may do that at once. White space at either end does not
/// count.
Secret find_secret(const CallInfo& call);

}  // namespace weft::core
