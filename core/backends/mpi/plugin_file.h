#pragma once

#include <filesystem>
#include <optional>

namespace weft::core::mpi {

/// Where the plug-in that links MPI belongs. Empty in a build without MPI.
std::optional<std::filesystem::path> plugin_file();

}  // namespace weft::core::mpi
