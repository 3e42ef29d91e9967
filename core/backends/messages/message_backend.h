#pragma once

#include "core/backends/connect.h"
#include "core/backends/messages/wire.h"

namespace weft::core::messages {

/// The library's ops over any wire, as the back end `name`.
Connection connect_over(const std::shared_ptr<Wire>& wire, const char* name,
                        const Options& options);

}  // namespace weft::core::messages
