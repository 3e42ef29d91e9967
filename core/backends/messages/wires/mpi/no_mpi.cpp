#include "core/backends/messages/wires/mpi/plugin.h"
#include "weft/error.h"

namespace weft::core::mpi {

std::optional<std::filesystem::path> plugin_file() { return {}; }

std::shared_ptr<Wire> open_wire(std::chrono::milliseconds /*timeout*/) {
  throw Error(ErrorCode::kUnavailable,
              "connect: this weft was built without MPI. Install it (scripts/setup does), and "
              "build again with -DWEFT_MPI=ON.");
}

}  // namespace weft::core::mpi
