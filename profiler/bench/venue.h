#pragma once

#include <array>
#include <string>
#include <vector>

#include "weft/communicator.h"

namespace weft::bench {

/// Where a benchmark ran, which only the connected ranks know. It travels as bytes.
struct Venue {
  std::array<char, 16> backend{};
  std::array<char, 256> reason{};  ///< Why that back end.
  std::array<char, 96> gpu{};      ///< The name of rank 0's; empty for host buffers.
  bool is_simulated = false;
  bool shares_gpu = false;

  bool on_gpu() const { return gpu[0] != '\0'; }
};

/// Where the buffers go: on the GPU if the communicator has one.
Device device_of(const Communicator& comm);

Venue describe_venue(const Communicator& comm);

/// Throws Error(kUnavailable) if the back end needs a GPU and this host has none.
void check_gpu_is_present(const std::string& backend);

/// Pauses or resumes the capture of GPU work, if weft's own library is recording this process.
/// Before pausing, wait for the work that should be kept.
void set_gpu_capture(bool on);

}  // namespace weft::bench
