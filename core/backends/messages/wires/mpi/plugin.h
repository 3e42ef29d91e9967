#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

#include "core/backends/messages/wire.h"

/// The wire over a duplicate of MPI_COMM_WORLD. It lives in a plug-in, so that only programs that
/// ask for MPI load it.
namespace weft::core::mpi {

using messages::Wire;

/// Empty in a build without MPI, and in an installation without the plug-in, such as the wheel.
std::optional<std::filesystem::path> plugin_file();

/// Initialises MPI if the program has not, and starts to join the ranks.
std::shared_ptr<Wire> open_wire(std::chrono::milliseconds timeout);

/// The plug-in's one symbol. The caller owns the result.
extern "C" Wire* weft_open_mpi_wire(std::chrono::milliseconds timeout);

}  // namespace weft::core::mpi
