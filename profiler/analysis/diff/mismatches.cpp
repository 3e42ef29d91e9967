#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "profiler/analysis/diff/diff.h"

namespace weft::analysis {
namespace {

constexpr auto kLossWarnings =
    std::to_array<model::WarningCode>({"cut_off", "broken_stream", "damaged_spool", "lost_events",
                                       "dropped_gpu_records", "gpu_not_captured", "event_limit"});

/// Captures of one job differ by a step or two at their ends, but not by half.
constexpr double kLeastKeptShare = 0.5;
/// With less, most of a run's kernel time has nothing to be compared with.
constexpr double kLeastSharedKernelTime = 0.5;
/// A compiler may replace most kernels of one program, so only runs that share next to none get no
/// verdict.
constexpr double kLeastSharedForVerdict = 0.1;

/// One fact about a run, as text. Empty if the run does not tell.
struct RunFact {
  model::WarningCode code;
  const char* subject;
  bool forbids_verdict;
  std::string (*of)(const RunSummary&);
};

std::string link_pace(const RunSummary& run) {
  const auto found = run.attributes.find(model::attribute::kPacedLink);
  return found == run.attributes.end() ? "unpaced" : found->second;
}

std::string place_of_work(const RunSummary& run) {
  if (run.attributes.contains(model::attribute::kSimulatedGpu)) return "a simulated GPU";
  return run.has_device_work ? "a device" : "the host";
}

constexpr std::array<RunFact, 6> kRunFacts = {
    {{"different_ranks", "The number of ranks", true,
      [](const RunSummary& run) { return std::to_string(run.ranks); }},
     {"different_world_size", "The size of the job", true,
      [](const RunSummary& run) { return run.world_size; }},
     {"different_devices", "The device", true,
      [](const RunSummary& run) { return fmt::to_string(fmt::join(run.devices, ", ")); }},
     {"different_basis", "Where the work ran", true, place_of_work},
     {"different_pacing", "The link's pace", true, link_pace},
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
    return std::ranges::count(kLossWarnings, warning.code, &model::WarningCode::text) > 0;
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
  if (static_cast<double>(is) < kLeastKeptShare * static_cast<double>(was)) {
    found.push_back(
        {"short_capture",
         fmt::format("The capture is much shorter: a rank has {1} whole steps, where each had {0}.",
                     was, is),
         true});
  }
  if (after.least_comm_share < kLeastKeptShare * before.least_comm_share ||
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
  for (const RunFact& fact : kRunFacts) {
    const std::string was = fact.of(before);
    const std::string is = fact.of(after);
    if (was.empty() || is.empty() || was == is) continue;
    found.push_back({fact.code,
                     fmt::format("{} differs: {} before, {} after.", fact.subject, was, is),
                     fact.forbids_verdict});
  }
  if (before.whole.samples.empty() || after.whole.samples.empty()) return found;
  check_is_whole(before, found);
  check_is_whole(after, found);
  check_lost_nothing(before, after, found);
  const double was = shared_kernel_share(before.whole, after.whole);
  const double is = shared_kernel_share(after.whole, before.whole);
  if (std::min(was, is) < kLeastSharedKernelTime) {
    found.push_back({"different_work",
                     fmt::format("The work differs: the kernels that both runs have take {:.0f}% "
                                 "of kernel time before, and {:.0f}% after.",
                                 100 * was, 100 * is),
                     std::max(was, is) < kLeastSharedForVerdict});
  }
  return found;
}

}  // namespace weft::analysis
