#pragma once

#include <filesystem>
#include <string>

namespace weft::test {

/// Follow it with the number of ranks and their command. Leaks go unchecked, since Open MPI leaks.
inline constexpr const char* kMpirun =
    "env ASAN_OPTIONS=detect_leaks=0 mpirun --allow-run-as-root --oversubscribe -n ";

struct CommandResult {
  int exit_code = 0;
  std::string out;
  std::string err;
};

/// Runs a shell line in `folder` as a user would: the build's programs come first on PATH, and no
/// store or display is inherited.
CommandResult run_shell(const std::filesystem::path& folder, const std::string& line);

/// Whether the shell finds `program`. If not, this reports a skip.
bool has_program(const std::string& program);

}  // namespace weft::test
