#include "profiler/replay/replay.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include "profiler/source/source.h"
#include "weft/gpu.h"

namespace weft::replay {
namespace {

constexpr std::int64_t kLargestCount = 1'000'000;  // It only catches slips of the hand.

Settings make_settings(const job::Flags& flags) {
  constexpr std::int64_t kLargestSeed = 9999;  // Patterns take 14 bits of a seed.
  return {.communicator = job::communicator_options(flags),
          .iterations = flags.count("-n", 1, kLargestCount).value_or(Settings().iterations),
          .seed = static_cast<std::uint64_t>(flags.count("--seed", 0, kLargestSeed).value_or(0)),
          .gaps = flags.has("--gaps"),
          .checks = !flags.has("--no-check"),
          .traces = !flags.has("--no-trace")};
}

void require_room(const char* who, double needed, const char* where, double present) {
  if (needed <= present) return;
  job::refuse_flags(
      fmt::format("the calls in flight need {:.2f} GiB on {}, and {} {:.2f} GiB. Replay fewer "
                  "--steps, or use a machine with more memory.",
                  needed / 0x1p30, who, where, present / 0x1p30));
}

void check_rank_count(int ranks, const std::optional<Membership>& member) {
  if (member && ranks != member->ranks) {
    job::refuse_flags(fmt::format("the job had {0} ranks, but the launcher started {1}. Start {0}.",
                                  ranks, member->ranks));
  }
  if (!member && ranks > job::kMostOwnRanks) {
    job::refuse_flags(
        fmt::format("the job had {0} ranks, and weft starts at most {1}. Run it under `mpirun -n "
                    "{0}` with --backend mpi, or add --dry-run.",
                    ranks, job::kMostOwnRanks));
  }
}

void warn_of_mistakes(Replay& replay) {
  for (std::size_t rank = 0; rank < replay.results.size(); ++rank) {
    const std::int64_t index = replay.results[rank].mistakes.first_call;
    if (index < 0) continue;
    const Signature& signature = replay.plan.signature(replay.plan.ranks[rank].at(index));
    replay.run.warn("wrong_results",
                    fmt::format("Elements with a wrong value: {}. On rank {} they begin in call {} "
                                "({}).",
                                replay.summary.wrong, rank, index, op_name(signature.op)));
    return;
  }
}

void describe_in_run(Replay& replay) {
  model::Run& run = replay.run;
  run.name = replay.plan.name + "-replay";
  run.warnings.insert(run.warnings.end(), replay.plan.assumptions.begin(),
                      replay.plan.assumptions.end());
  if (replay.failure) {
    run.warn("replay_failed", fmt::format("The replay did not finish: {}", replay.failure->what()));
    return;
  }
  for (const std::string& report : std::exchange(replay.reports, {}))
    replay.results.push_back(unpack_result(report));
  replay.summary = summarize(replay.plan, replay.results);
  warn_of_mistakes(replay);
  model::JsonWriter json;
  write_summary(json.begin_object(), replay.summary);
  run.attributes["replay"] = json.end_object().text();
}

}  // namespace

job::Flags make_flags() {
  std::vector<job::Flag> all = {
      {"--backend", "NAME", job::kBackendHelp},
      {"--dry-run", "", "Check the ranks against each other, and print the plan"},
      {"-n,--iters", "N", "Timed passes (default: 10)"},
      {"--steps", "LIST", "Only these steps, as in 3,5-7"},
      {"--gaps", "", "Idle between calls as long as the job computed"},
      {"--from-rank", "R", "Read only this rank's calls, and derive the others'"},
      {"--ranks", "N", "The job's size, where its trace does not say"},
      {"--link", "RATE", "Pace what each rank sends on shm, as in 500MB/s"},
      {"--no-check", "", "Leave out the pass that checks results"},
      {"--no-trace", "", "Leave out the pass that makes the timeline"},
      {"--seed", "N", "Check with other patterns (0 to 9999)"},
      {"-T,--timeout", "SECONDS", "How long to wait for a rank (default: 300)"}};
  return {"replay", "", all};
}

Plan read_plan(const job::Flags& flags, const std::filesystem::path& store,
               const model::Progress& progress) {
  return make_plan(flags.operand, {.store = store,
                                   .steps = flags.text("--steps"),
                                   .from_rank = flags.count("--from-rank", 0, kLargestCount),
                                   .ranks = flags.count("--ranks", 1, kLargestCount),
                                   .needs_gaps = make_settings(flags).gaps,
                                   .progress = progress});
}

void check_fits_in_memory(const Plan& plan, const Settings& settings, bool on_one_host) {
  const bool may_use_gpus =
      job::find_backend(settings.communicator.backend).gpus != job::Backend::Gpus::kUnused;
  const std::vector<Gpu> gpus = may_use_gpus ? survey_gpus().gpus : std::vector<Gpu>();
  double largest = 0;
  double total = 0;
  for (const std::vector<PlannedCall>& calls : plan.ranks) {
    const auto bytes = static_cast<double>(
        make_schedule(plan.signatures, calls, {settings.gaps, !gpus.empty()}).arena_bytes);
    largest = std::max(largest, bytes);
    total += bytes;
  }
  if (!gpus.empty()) {
    require_room("one rank", largest, "its GPU has", static_cast<double>(gpus[0].memory_bytes));
  }
  // Patterns for a GPU pass through the host.
  require_room(on_one_host ? "all ranks together" : "one rank", on_one_host ? total : largest,
               "this machine can spare", job::spare_host_bytes());
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
    require_room("one rank", largest, "`ulimit -v` allows", static_cast<double>(limit.rlim_cur));
  }
}

std::optional<Replay> run(const job::Flags& flags, const std::filesystem::path& store,
                          const std::string& name, const model::Progress& progress) {
  const Settings settings = make_settings(flags);
  const std::optional<Membership> member = job::find_membership(flags, true);
  Plan plan;  // Only the process that gets the outcome reads it, so other hosts need no traces.
  const auto prepare = [&] {
    source::check_can_save(store, name);
    plan = read_plan(flags, store, progress);
    const auto ranks = static_cast<int>(plan.ranks.size());
    check_rank_count(ranks, member);
    const job::Backend& backend = job::find_backend(settings.communicator.backend);
    check_fits_in_memory(plan, settings,
                         backend.stays_on_one_host || (!member && backend.launcher == nullptr));
    return ranks;
  };
  auto outcome = job::run({.flags = flags,
                           .member = member,
                           .options = settings.communicator,
                           .capture = settings.traces,
                           .prepare = prepare,
                           .input = [&](int rank) { return pack_rank_plan(plan, rank); },
                           .work = [&](job::Rank& rank) { run_passes(rank, settings); },
                           .progress = progress});
  if (!outcome) return std::nullopt;
  Replay replay{std::move(*outcome), settings, std::move(plan)};
  describe_in_run(replay);
  return replay;
}

}  // namespace weft::replay
