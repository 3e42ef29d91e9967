#include "profiler/capture/identity.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>

#include "profiler/spool/first_line.h"

namespace weft::capture {
namespace {

struct Launcher {
  const char* rank;
  const char* world_size;
};

/// Innermost first: torchrun may run under mpirun, and either under srun.
constexpr std::array<Launcher, 6> kLaunchers = {{
    {"WEFT_RANK", "WEFT_WORLD_SIZE"},
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},  // SLURM_NTASKS is set in a batch script too.
    {"PMIX_RANK", "PMIX_SIZE"},
}};

/// -1 unless the variable holds a whole number from 0.
std::int32_t number_from_environment(const char* variable) {
  const char* value = std::getenv(variable);
  const std::string_view text = value != nullptr ? value : "";
  std::int32_t number = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && number >= 0 ? number : -1;
}

/// CLOCK_MONOTONIC starts anew with each boot, and a time namespace may shift it.
std::string monotonic_clock_id() {
  std::string id = spool::first_line("/proc/sys/kernel/random/boot_id");
  struct stat time_namespace {};
  if (!id.empty() && stat("/proc/self/ns/time", &time_namespace) == 0) {
    id += "/" + std::to_string(time_namespace.st_ino);
  }
  return id;
}

template <std::size_t Size>
void set_text(std::array<char, Size>& field, std::string_view text) {
  text.copy(field.data(), Size - 1);
}

}  // namespace

spool::FileHeader describe_process() {
  spool::FileHeader header;
  spool::kMagic.copy(header.magic.data(), header.magic.size());
  header.process_id = static_cast<std::uint32_t>(getpid());
  for (const Launcher& launcher : kLaunchers) {
    header.rank = number_from_environment(launcher.rank);
    if (header.rank < 0) continue;
    header.world_size = number_from_environment(launcher.world_size);
    break;
  }
  gethostname(header.host.data(), header.host.size() - 1);
  set_text(header.clock_id, monotonic_clock_id());
  set_text(header.program, program_invocation_short_name);
  return header;
}

}  // namespace weft::capture
