#include "profiler/analysis/diff/mismatches.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace weft::analysis {
namespace {

constexpr auto kLossWarnings =
    std::to_array<std::string_view>({"cut_off", "broken_stream", "damaged_spool", "lost_events",
                                     "dropped_gpu_records", "gpu_not_captured", "event_limit"});

std::string attribute_or(const RunSummary& run, const char* key, const char* otherwise) {
  const auto found = run.attributes.find(key);
  return found == run.attributes.end() ? otherwise : found->second;
}

/// One fact about a run, as text. Empty if the run does not tell.
struct Trait {
  const char* code;
  const char* subject;
  bool forbids_verdict;
  std::string (*of)(const RunSummary&);
};

std::string device_list(const RunSummary& run) {
  std::string text;
  for (const std::string& device : run.devices) text += (text.empty() ? "" : ", ") + device;
  return text;
}

std::string place_of_work(const RunSummary& run) {
  if (run.attributes.contains(model::attribute::kSimulatedGpu)) return "a simulated GPU";
  return run.has_device_work ? "a device" : "the host";
}

constexpr std::array<Trait, 6> kTraits = {
    {{"different_ranks", "The number of ranks", true,
      [](const RunSummary& run) { return std::to_string(run.ranks); }},
     {"different_world_size", "The size of the job", true,
      [](const RunSummary& run) { return run.world_size; }},
     {"different_devices", "The device", true, device_list},
     {"different_basis", "Where the work ran", true, place_of_work},
     {"different_pacing", "The link's pace", true,
      [](const RunSummary& run) {
        return attribute_or(run, model::attribute::kPacedLink, "unpaced");
      }},
     {"different_backend", "The back end", false,
      [](const RunSummary& run) { return run.sweep.empty() ? "" : run.sweep.front().backend; }}}};

/// The share of `own`'s kernel time that is in kernels which `other` has too.
double shared_kernel_share(const Profile& own, const Profile& other) {
  double all_ns = 0;
  double shared_ns = 0;
  for (const auto& [name, usage] : own.kernels) {
    all_ns += usage.total_ns;
    if (other.kernels.contains(name)) shared_ns += usage.total_ns;
  }
  if (all_ns > 0) return shared_ns / all_ns;
  return other.kernels.empty() || !own.kernels.empty() ? 1 : 0;
}

void check_is_whole(const RunSummary& run, std::vector<Mismatch>& found) {
  if (run.empty_ranks > 0) {
    found.push_back({"empty_ranks",
                     fmt::format("{} of the {} ranks of {} recorded no work.", run.empty_ranks,
                                 run.ranks, run.name),
                     true});
  }
  const auto damage = std::ranges::find_if(run.warnings, [](const model::Warning& warning) {
    return std::ranges::count(kLossWarnings, warning.code) > 0;
  });
  if (damage == run.warnings.end()) return;
  found.push_back(
      {"broken_capture",
       fmt::format("{} has lost events, as its warning {} says.", run.name, damage->code), true});
}

/// A capture that lost work looks faster.
void check_lost_nothing(const RunSummary& before, const RunSummary& after,
                        std::vector<Mismatch>& found) {
  const std::int64_t was = before.fewest_steps.value_or(0);
  const std::int64_t is = after.fewest_steps.value_or(0);
  if (2 * is < was) {
    found.push_back(
        {"short_capture",
         fmt::format("The capture is much shorter: a rank has {1} whole steps, where each had {0}.",
                     was, is),
         true});
  }
  if (2 * after.least_comm_share < before.least_comm_share ||
      (!before.whole.collectives.empty() && after.whole.collectives.empty())) {
    found.push_back(
        {"lost_communication",
         fmt::format("A rank of {} lacks most or all of the communication that it has in {}.",
                     after.name, before.name),
         true});
  }
}

}  // namespace

std::vector<Mismatch> find_mismatches(const RunSummary& before, const RunSummary& after) {
  std::vector<Mismatch> found;
  for (const Trait& trait : kTraits) {
    const std::string was = trait.of(before);
    const std::string is = trait.of(after);
    if (was.empty() || is.empty() || was == is) continue;
    found.push_back({trait.code,
                     fmt::format("{} differs: {} before, {} after.", trait.subject, was, is),
                     trait.forbids_verdict});
  }
  if (before.whole.samples.empty() || after.whole.samples.empty()) return found;
  check_is_whole(before, found);
  check_is_whole(after, found);
  check_lost_nothing(before, after, found);
  const double was = shared_kernel_share(before.whole, after.whole);
  const double is = shared_kernel_share(after.whole, before.whole);
  // A compiler may replace most kernels of one program, so only near strangers get no verdict.
  if (std::min(was, is) < 0.5) {
    found.push_back({"different_work",
                     fmt::format("The work differs: the kernels that both runs have take {:.0f}% "
                                 "of kernel time before, and {:.0f}% after.",
                                 100 * was, 100 * is),
                     std::max(was, is) < 0.1});
  }
  return found;
}

}  // namespace weft::analysis
