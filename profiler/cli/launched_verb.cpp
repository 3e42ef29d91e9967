#include "profiler/cli/launched_verb.h"

#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "profiler/bench/backends.h"
#include "profiler/bench/units.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::cli {

bool leave_bad_usage_to_rank_zero() {
  if (!bench::is_later_rank()) return false;
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return true;
}

int telling_bad_usage_once(const std::function<int()>& verb) {
  try {
    return verb();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument || !leave_bad_usage_to_rank_zero()) throw;
    return kExitBadInput;
  }
}

std::string venue_lines(const bench::Venue& venue, const Options& asked) {
  std::string text;
  if (asked.backend == "auto") {
    text += fmt::format("# auto picked {}: {}\n", venue.backend.data(), venue.reason.data());
  }
  if (venue.on_gpu()) text += fmt::format("# GPU of rank 0: {}\n", venue.gpu.data());
  if (venue.is_simulated) text += "# Simulated GPU: the times say nothing about hardware\n";
  if (venue.shares_gpu) {
    text += "# Ranks share a GPU: results are checked, but timings mean nothing\n";
  }
  if (asked.paced_link_bytes_per_s > 0) {
    text += fmt::format("# Paced link: {} from each rank, simulated by sleeping\n",
                        bench::format_rate(asked.paced_link_bytes_per_s));
  }
  return text;
}

std::string saved_text(std::optional<std::int64_t> id, const model::Run& run,
                       const Context& context) {
  if (!id) return "Nothing was saved.";
  return fmt::format("Saved as {} in {}.", model::printable(run.name),
                     model::printable(context.store.string()));
}

}  // namespace weft::cli
