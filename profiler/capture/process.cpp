#include "profiler/capture/process.h"

#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>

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

/// CLOCK_MONOTONIC starts anew with each boot, and a time namespace may shift it.
std::string monotonic_clock_id() {
  std::string id = spool::first_line("/proc/sys/kernel/random/boot_id");
  const std::uint64_t time_namespace = spool::namespace_id("time");
  if (!id.empty() && time_namespace != 0) id += "/" + std::to_string(time_namespace);
  return id;
}

/// Reads `inner` between two readings of `outer`. The narrowest of a few tries was not preempted.
template <typename Outer>
spool::ClockPoint read_together(Outer outer, clockid_t inner) {
  constexpr int kTries = 4;
  spool::ClockPoint best;
  std::uint64_t narrowest = UINT64_MAX;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const std::uint64_t before = outer();
    const std::int64_t inner_ns = read_clock_ns(inner);
    const std::uint64_t width = outer() - before;
    if (width < narrowest) {
      narrowest = width;
      best = {before + width / 2, inner_ns};
    }
  }
  return best;
}

}  // namespace

std::optional<std::int64_t> number_from_environment(const char* variable, std::int64_t most) {
  const char* value = std::getenv(variable);
  const std::string_view text = value != nullptr ? value : "";
  std::int64_t number = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < 0 || number > most) return std::nullopt;
  return number;
}

spool::FileHeader describe_process() {
  spool::FileHeader header;
  spool::kMagic.copy(header.magic.data(), header.magic.size());
  header.process_id = static_cast<std::uint32_t>(getpid());
  header.process_namespace = spool::namespace_id("pid");
  const auto stated = [](const char* variable) {
    return static_cast<std::int32_t>(number_from_environment(variable, INT32_MAX).value_or(-1));
  };
  for (const Launcher& launcher : kLaunchers) {
    header.rank = stated(launcher.rank);
    if (header.rank < 0) continue;
    header.world_size = stated(launcher.world_size);
    break;
  }
  gethostname(header.host.data(), header.host.size() - 1);
  monotonic_clock_id().copy(header.clock_id.data(), header.clock_id.size() - 1);
  std::strncpy(header.program.data(), program_invocation_short_name, header.program.size() - 1);
  return header;
}

std::int64_t epoch_offset_ns() {
  const auto real_time = [] { return static_cast<std::uint64_t>(read_clock_ns(CLOCK_REALTIME)); };
  const spool::ClockPoint point = read_together(real_time, CLOCK_MONOTONIC);
  return static_cast<std::int64_t>(point.ticks) - point.monotonic_ns;
}

spool::ClockPoint sample(const TickClock& clock) {
  if (clock.uses_counter()) return read_together([&] { return clock.now(); }, CLOCK_MONOTONIC);
  const std::int64_t now_ns = read_clock_ns(CLOCK_MONOTONIC);
  return {static_cast<std::uint64_t>(now_ns), now_ns};
}

}  // namespace weft::capture
