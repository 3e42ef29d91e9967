#include "profiler/job/job.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "profiler/job/own_ranks.h"
#include "profiler/job/packing.h"
#include "profiler/job/placement.h"
#include "profiler/job/trace_gatherer.h"
#include "profiler/source/source.h"
#include "weft/collectives.h"
#include "weft/gpu.h"

namespace weft::job {
namespace {

auto fields_of(BackendInUse& used) {
  return std::tie(used.name, used.reason, used.gpu, used.is_simulated, used.shares_gpu);
}

std::optional<Error> error_from(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

std::string injected_tool() {
  for (const char* variable : {"NVTX_INJECTION64_PATH", "CUDA_INJECTION64_PATH"}) {
    const char* tool = std::getenv(variable);
    if (tool != nullptr && *tool != '\0') return tool;
  }
  return "";
}

/// Pins the process, makes SIGINT and SIGTERM interrupt it, joins the job and runs `body`. Returns
/// what went wrong, of which the other ranks have then been told.
std::optional<Error> run_as_rank(const Job& job, const std::function<void(Communicator&)>& body) {
  const Membership& member = *job.member;
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { interrupt(); });
  const std::vector<Core> cores = allowed_cores();
  // NCCL places its buffers near the GPU only if it may run there.
  if (find_backend(job.options.backend).gpus != Backend::Gpus::kNeeded) {
    pin_rank(member.rank, member.ranks);
  }
  name_thread("compute");
  set_gpu_capture(false);  // Only the traced pass turns it on.

  std::optional<Communicator> comm;
  std::optional<Error> failure;
  try {
    failure = error_from([&] {
      std::optional<Stage> joining(std::in_place, "joining");
      comm.emplace(job.options);
      joining.reset();
      if (const int gpu = comm->gpu(); gpu >= 0) {
        pin_near_gpu(cores, survey_gpus().gpus.at(gpu).pci_address, member.rank, member.ranks);
      }
      body(*comm);
    });
  } catch (const std::bad_alloc&) {
    failure.emplace(ErrorCode::kSystem,
                    fmt::format("rank {} is out of memory. Ask for a smaller size.", member.rank));
  }
  if (failure && comm) comm->abort(failure->what());
  return failure;
}

/// The first report describes the back end.
void work_on(const Job& job, Rank& rank) {
  if (rank.comm.rank() == 0 && job.progress) rank.progress = job.progress;
  BackendInUse used = describe_backend(rank.comm);
  rank.report(pack(fields_of(used)));
  job.work(rank);
  rank.stage.reset();
}

void check_can_start(const Job& job, int ranks) {
  const Backend& backend = find_backend(job.options.backend);
  if (backend.launcher != nullptr) {
    refuse_flags(fmt::format("a launcher starts the ranks of --backend {}. Run: {} {} weft {}",
                             backend.name, backend.launcher, ranks,
                             fmt::join(job.flags.words(), " ")));
  }
  if (backend.gpus != Backend::Gpus::kNeeded) return;
  if (const GpuSurvey survey = survey_gpus(); survey.gpus.empty()) {
    throw Error(ErrorCode::kUnavailable,
                fmt::format("--backend {} needs a GPU: {}", backend.name, survey.problem));
  }
}

/// The ranks share nothing but their communicator: each captures itself, and rank 0 gathers.
Outcome run_under_launcher(const Job& job, TraceGatherer& gatherer,
                           const std::optional<Error>& refusal) {
  Outcome outcome;
  outcome.failure = run_as_rank(job, [&](Communicator& comm) {
    std::array<std::int32_t, 1> refused = {refusal ? 1 : 0};
    all_reduce(comm, refused, refused);
    if (refused[0] > 0) return;
    if (job.capture) gatherer.start(comm);
    Rank rank{comm};
    if (job.input) {
      const Stage stage("handing out the plan");
      rank.input = scatter_text(comm, job.input);
    }
    rank.report = [&](const std::string& bytes) { outcome.reports.push_back(bytes); };
    if (job.capture) rank.checkpoint = [&] { gatherer.gather(comm, false); };
    work_on(job, rank);
    if (job.capture) gatherer.gather(comm, true);
  });
  if (refusal) throw Error(*refusal);
  const std::optional<Error>& failure = outcome.failure;
  if (failure && (job.member->rank > 0 || failure->code() == ErrorCode::kInvalidArgument)) {
    throw Error(*failure);
  }
  return outcome;
}

void add_silent_ranks(model::Run& run, int ranks) {
  for (int number = 0; number < ranks; ++number) {
    const auto place = std::find_if(run.ranks.begin(), run.ranks.end(), [&](const auto& rank) {
      return rank.number.value_or(ranks) >= number;
    });
    if (place == run.ranks.end() || place->number != number) {
      run.ranks.insert(place, model::Rank{.number = number});
    }
  }
}

void describe_in_run(const Job& job, int ranks, Outcome& outcome) {
  model::Run& run = outcome.run;
  run.kind = job.flags.verb;
  // A launcher's spools are always read before their processes exit.
  std::erase_if(run.warnings, [&](auto& one) { return job.member && one.is("cut_short"); });
  if (!outcome.failure) drop_stages(run);
  add_silent_ranks(run, ranks);
  const std::optional<std::string> link = paced_link(job.options);
  if (link) run.attributes[model::attribute::kPacedLink] = *link;
  if (outcome.reports.empty()) return;
  BackendInUse& used = outcome.backend;
  unpack(outcome.reports.front(), fields_of(used));
  outcome.reports.erase(outcome.reports.begin());
  if (used.is_simulated) run.attributes[model::attribute::kSimulatedGpu] = used.gpu;
  if (!used.shares_gpu) return;
  run.warn("shared_gpu",
           "Ranks share a GPU and take turns on it: results are checked, but timings mean nothing. "
           "Give each rank a GPU of its own.");
}

}  // namespace

void Outcome::save(const std::string& name, const std::string& table,
                   const std::filesystem::path& store) {
  if (failure && table.empty() && run.event_count() == 0) return;
  if (!table.empty()) run.attributes[kTableAttribute] = table;
  run_id = source::save_as(run, name, store).id;
}

std::optional<Membership> find_membership(const Flags& flags, bool wants_own_ranks) {
  const std::optional<Membership> member = membership_from_environment();
  const bool is_lone_task = member && member->ranks == 1 && !has_starter();
  const bool can_start = find_backend(flags.text("--backend", "shm")).launcher == nullptr;
  return is_lone_task && wants_own_ranks && can_start ? std::nullopt : member;
}

bool is_later_rank() {
  const std::optional<Membership> member = membership_from_environment();
  return member && member->rank > 0;
}

std::optional<Outcome> run(const Job& job) {
  if (job.member && has_starter()) {
    const auto failure = run_as_rank(job, [&](Communicator& comm) {
      Rank rank = own_rank(comm);
      work_on(job, rank);
    });
    if (failure) throw Error(*failure);
    return std::nullopt;
  }
  int ranks = 0;
  std::optional<Error> refusal;
  if (!is_later_rank()) refusal = error_from([&] { ranks = job.prepare(); });
  if (!job.member && refusal) throw Error(*refusal);
  if (!job.member) check_can_start(job, ranks);

  const std::string other_tool = job.capture ? injected_tool() : "";
  const bool captures = job.capture && other_tool.empty();
  const record::Session session;
  TraceGatherer gatherer(session);
  if (job.member && captures) session.capture_this_process();
  Outcome outcome = job.member ? run_under_launcher(job, gatherer, refusal)
                               : start_own_ranks(job, ranks, session, captures);
  if (is_later_rank()) return std::nullopt;

  std::string no_timeline;
  if (captures) {
    // A trace that cannot be read must not cost the figures, or hide why the ranks failed.
    const auto unread = error_from([&] { outcome.run = session.collect(gatherer.offsets()); });
    if (unread) no_timeline = unread->what();
  } else if (job.capture) {
    no_timeline = fmt::format(
        "the ranges went to {}. Unset NVTX_INJECTION64_PATH and "
        "CUDA_INJECTION64_PATH for weft to record them.",
        other_tool);
  }
  if (!no_timeline.empty())
    outcome.run.warn("not_captured", "There is no timeline: " + no_timeline);
  describe_in_run(job, ranks, outcome);
  return outcome;
}

}  // namespace weft::job
