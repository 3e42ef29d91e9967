#include "tests/support/command.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>

#include "tests/support/files.h"

namespace weft::test {

CommandResult run_shell(const std::filesystem::path& folder, const std::string& line) {
  const TempDir scratch;
  const auto script = scratch.write(
      "script", fmt::format("cd '{}'\nPATH='{}':$PATH\nunset WEFT_DB DISPLAY WAYLAND_DISPLAY\n{}\n",
                            folder.string(), (build_dir() / "bin").string(), line));
  const std::string command = fmt::format("bash '{}' </dev/null >'{}' 2>'{}'", script.string(),
                                          (scratch / "out").string(), (scratch / "err").string());
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(scratch / "out"), read_file(scratch / "err")};
}

bool has_program(const std::string& program) {
  if (run_shell(".", "command -v " + program).exit_code == 0) return true;
  report_skip(program + " is not installed");
  return false;
}

}  // namespace weft::test
