#include "profiler/replay/replay.h"

#include <fmt/format.h>

#include <ostream>

#include "profiler/bench/backends.h"
#include "profiler/bench/benchmark.h"
#include "profiler/bench/launched.h"
#include "profiler/bench/steps.h"
#include "profiler/bench/units.h"
#include "profiler/replay/fit.h"
#include "profiler/source/source.h"

namespace weft::replay {
namespace {

int rank_count(const Plan& plan) { return static_cast<int>(plan.ranks.size()); }

bench::JobOutcome run_on_own_ranks(const Flags& flags, const Replay& replay) {
  const int ranks = rank_count(replay.plan);
  if (const auto launcher = bench::launcher_needed(flags.backend, ranks)) {
    bench::refuse_flags(
        fmt::format("a launcher starts the ranks of --backend {}. Put `{}` before the command.",
                    flags.backend, *launcher));
  }
  if (ranks > bench::kMostOwnRanks) {
    bench::refuse_flags(
        fmt::format("the job had {0} ranks, and weft starts at most {1}. Run it under `mpirun -n "
                    "{0}` with --backend mpi, or add --dry-run.",
                    ranks, bench::kMostOwnRanks));
  }
  bench::check_gpu_is_present(flags.backend);
  check_fits_in_memory(replay.plan, replay.settings, true);
  return bench::launch({.arguments = rank_arguments(flags),
                        .ranks = ranks,
                        .capture = replay.settings.traces,
                        .input = [&](int rank) { return pack_share(replay.plan, rank); }});
}

// Only rank 0 has read the traces, so other hosts need no copy of them.
Share hand_out_shares(Communicator& world, const Plan& plan) {
  const bench::Step step("handing out the plan");
  if (world.rank() != 0) return unpack_share(bench::receive_text(world, 0));
  for (int peer = 1; peer < world.size(); ++peer) {
    bench::send_text(world, pack_share(plan, peer), peer);
  }
  return unpack_share(pack_share(plan, 0));
}

std::optional<bench::JobOutcome> run_under_launcher(const Membership& member, const Replay& replay,
                                                    const std::function<void()>& read_plan,
                                                    const model::Progress& progress) {
  const Settings& settings = replay.settings;
  const auto precondition = [&] {
    read_plan();
    if (const int ranks = rank_count(replay.plan); ranks != member.ranks) {
      bench::refuse_flags(fmt::format(
          "the job had {0} ranks, but the launcher started {1}. Start {0}.", ranks, member.ranks));
    }
    check_fits_in_memory(replay.plan, settings,
                         bench::stays_on_one_host(settings.communicator.backend));
  };
  return bench::join_launched_job(
      {member, settings.communicator, settings.traces, precondition},
      [&](Communicator& world, std::ostream& output, const std::function<void()>& checkpoint) {
        const Share share = hand_out_shares(world, replay.plan);
        output << gather_results(world, run_passes(world, share, settings, checkpoint, progress));
      });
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

void take_outcome(Replay& replay, bench::JobOutcome outcome) {
  model::Run& run = replay.run;
  run = std::move(outcome.run);
  run.name = replay.plan.name + "-replay";
  run.kind = "replay";
  if (const double rate = replay.settings.communicator.paced_link_bytes_per_s; rate > 0) {
    run.attributes[model::attribute::kPacedLink] = bench::format_rate(rate);
  }
  run.warnings.insert(run.warnings.end(), replay.plan.assumptions.begin(),
                      replay.plan.assumptions.end());
  replay.failure = outcome.failure;
  if (replay.failure) {
    run.warn("replay_failed", fmt::format("The replay did not finish: {}", replay.failure->what()));
    return;
  }
  replay.results = unpack_results(outcome.output);
  replay.summary = summarize(replay.plan, replay.results);
  bench::note_venue(run, replay.results.front().venue);
  warn_of_mistakes(replay);
  model::JsonWriter json;
  write_summary(json.begin_object(), replay.summary);
  run.attributes["replay"] = json.end_object().text();
}

}  // namespace

std::optional<Replay> run(const Flags& flags, const std::filesystem::path& store,
                          const std::string& name, const model::Progress& progress) {
  Replay replay{make_settings(flags)};
  const PlanOptions options = make_plan_options(flags, store, progress);
  const auto read_plan = [&] {
    source::check_can_save(store, name);
    replay.plan = make_plan(flags.source, options);
  };
  std::optional<bench::JobOutcome> outcome;
  if (const std::optional<Membership> member = bench::launcher_to_join(flags.backend, true)) {
    outcome = run_under_launcher(*member, replay, read_plan, progress);
  } else {
    read_plan();
    outcome = run_on_own_ranks(flags, replay);
  }
  if (!outcome) return std::nullopt;
  take_outcome(replay, std::move(*outcome));
  return replay;
}

void save(Replay& replay, const std::string& name, const std::string& table,
          const std::filesystem::path& store) {
  if (replay.results.empty() && replay.run.event_count() == 0) return;
  if (!table.empty()) replay.run.attributes[bench::kTableAttribute] = table;
  const source::RunInfo saved = source::save_as(replay.run, name, store);
  replay.run_id = saved.id;
  replay.run.name = saved.name;
}

bool serve_replay(const Flags& flags, const std::filesystem::path& folder,
                  const model::Progress& progress) {
  const Settings settings = make_settings(flags);
  return bench::serve_as_rank(
      folder, settings.communicator, [&](Communicator& world, std::ostream& output) {
        const Share share = unpack_share(bench::input_of(folder, world.rank()));
        output << gather_results(world, run_passes(world, share, settings, {}, progress));
      });
}

}  // namespace weft::replay
