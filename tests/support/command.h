#pragma once

#include <filesystem>
#include <string>

namespace weft::test {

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
