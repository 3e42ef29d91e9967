#include "core/backends/connect.h"

#include <fmt/core.h>

#include "core/arguments.h"
#include "core/backends/mpi/mpi_backend.h"
#include "core/backends/shm/shm_backend.h"
#include "core/bootstrap/launcher.h"

namespace weft::core {
namespace {

void check_options(const Options& options) {
  if (options.timeout.count() <= 0 || options.timeout > std::chrono::years(1)) {
    refuse(Op::kConnect, fmt::format("the timeout is {} ms, but must be from 1 ms to a year.",
                                     options.timeout.count()));
  }
  const double rate = options.paced_link_bytes_per_s;
  if (rate != 0 && !(rate >= 1)) {
    refuse(Op::kConnect,
           fmt::format("the paced link is {} bytes/s, but must be 0 (off), or 1 or more.", rate));
  }
}

Connection connect_host(const Options& options) {
  if (options.backend == "shm") return shm::connect(membership_on_one_host(options), options);
  if (options.backend == "mpi") return mpi::connect(options);
  refuse(Op::kConnect,
         fmt::format("there is no back end '{}'. Choose shm or mpi.", options.backend));
}

}  // namespace

std::shared_ptr<Group> connect(const Options& options) {
  check_options(options);
  Connection host = connect_host(options);
  return std::make_shared<Group>(host.identity, options.timeout, std::move(host.backend));
}

}  // namespace weft::core
