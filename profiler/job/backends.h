#pragma once

#include <optional>
#include <string>

#include "profiler/job/flags.h"
#include "weft/communicator.h"

/// What --backend allows, and what it came to.
namespace weft::job {

inline constexpr const char* kBackendHelp = "shm (the default), mpi, tcp, cuda, nccl or auto";

struct Backend {
  enum class Gpus : std::uint8_t { kUnused, kIfPresent, kNeeded };

  const char* name;
  bool stays_on_one_host = false;
  Gpus gpus = Gpus::kUnused;
  const char* launcher = nullptr;  ///< "mpirun -n", if weft cannot start its ranks.
};

/// Throws Error(kInvalidArgument), listing the names.
const Backend& find_backend(std::string_view name);

/// From --backend, -T and --link.
Options communicator_options(const Flags& flags);

/// "500 MB/s".
std::optional<std::string> paced_link(const Options& options);

/// What only the connected ranks know.
struct BackendInUse {
  std::string name;
  std::string reason;
  std::string gpu;  ///< The name of rank 0's; empty for host buffers.
  bool is_simulated = false;
  bool shares_gpu = false;
};

BackendInUse describe_backend(const Communicator& comm);

/// Where the buffers go: on the GPU if the communicator has one.
inline Device device_of(const Communicator& comm) {
  return comm.gpu() >= 0 ? Device::kCuda : Device::kHost;
}

}  // namespace weft::job
