#pragma once

#include "core/runtime/group.h"
#include "weft/communicator.h"

namespace weft::core {

/// What connecting a host back end yields.
struct Connection {
  GroupIdentity identity;
  std::unique_ptr<Backend> backend;
};

/// Checks the options, and joins the ranks on the back end that they name.
std::shared_ptr<Group> connect(const Options& options);

}  // namespace weft::core
