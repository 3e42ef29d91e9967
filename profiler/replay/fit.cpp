#include "profiler/replay/fit.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "profiler/bench/memory.h"
#include "profiler/bench/units.h"
#include "profiler/replay/itinerary.h"
#include "weft/gpu.h"

namespace weft::replay {
namespace {

void require_room(const char* who, double needed, const char* where, double present) {
  if (needed <= present) return;
  bench::refuse_flags(
      fmt::format("the calls in flight need {:.2f} GiB on {}, and {} {:.2f} GiB. Replay fewer "
                  "--steps, or use a machine with more memory.",
                  needed / 0x1p30, who, where, present / 0x1p30));
}

}  // namespace

void check_fits_in_memory(const Plan& plan, const Settings& settings, bool on_one_host) {
  const std::string& backend = settings.communicator.backend;
  const bool may_use_gpus = backend == "cuda" || backend == "nccl" || backend == "auto";
  const std::vector<Gpu> gpus = may_use_gpus ? survey_gpus().gpus : std::vector<Gpu>();
  double largest = 0;
  double total = 0;
  for (const std::vector<Call>& calls : plan.ranks) {
    const auto bytes = static_cast<double>(
        make_itinerary(plan.signatures, calls, {settings.gaps, !gpus.empty()}).arena_bytes);
    largest = std::max(largest, bytes);
    total += bytes;
  }
  if (!gpus.empty()) {
    require_room("one rank", largest, "its GPU has", static_cast<double>(gpus[0].memory_bytes));
  }
  // Patterns for a GPU pass through the host.
  require_room(on_one_host ? "all ranks together" : "one rank", on_one_host ? total : largest,
               "this machine can spare", bench::spare_host_bytes());
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
    require_room("one rank", largest, "`ulimit -v` allows", static_cast<double>(limit.rlim_cur));
  }
}

}  // namespace weft::replay
