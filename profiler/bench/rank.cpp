#include "profiler/bench/rank.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "profiler/bench/placement.h"
#include "profiler/bench/steps.h"
#include "profiler/bench/venue.h"
#include "weft/gpu.h"

namespace weft::bench {
namespace {

std::string injected_tool() {
  for (const char* variable : {"NVTX_INJECTION64_PATH", "CUDA_INJECTION64_PATH"}) {
    const char* tool = std::getenv(variable);
    if (tool != nullptr && *tool != '\0') return tool;
  }
  return "";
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

}  // namespace

std::optional<Error> run_as_rank(const Membership& member, const Options& options,
                                 const std::function<void(Communicator&)>& body) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { interrupt(); });
  // NCCL places its buffers near the GPU only if it may run there.
  const std::vector<Core> cores = allowed_cores();
  if (options.backend != "cuda" && options.backend != "nccl") pin_rank(member.rank, member.ranks);
  name_thread("compute");
  set_gpu_capture(false);  // Only the traced pass turns it on.

  std::optional<Communicator> comm;
  const auto fail = [&](const Error& error) {
    if (comm) comm->abort(error.what());
    return error;
  };
  try {
    std::optional<Step> joining(std::in_place, "joining");
    comm.emplace(options);
    joining.reset();
    if (comm->gpu() >= 0) {
      pin_near_gpu(cores, survey_gpus().gpus.at(comm->gpu()).pci_address, member.rank,
                   member.ranks);
    }
    body(*comm);
    return std::nullopt;
  } catch (const Error& error) {
    return fail(error);
  } catch (const std::bad_alloc&) {
    return fail({ErrorCode::kSystem,
                 fmt::format("rank {} is out of memory. Ask for a smaller size.", member.rank)});
  }
}

Capture choose_capture(bool wanted) {
  if (!wanted) return Capture::kNone;
  return injected_tool().empty() ? Capture::kOwn : Capture::kOtherTool;
}

model::Run assemble_run(const record::Session& session, const readers::ClockOffsets& offsets,
                        int ranks, Capture capture, bool failed) {
  model::Run run;
  if (capture == Capture::kOtherTool) {
    run.warn("not_captured",
             fmt::format("There is no timeline: the ranges went to {}. Unset "
                         "NVTX_INJECTION64_PATH and CUDA_INJECTION64_PATH for weft to record them.",
                         injected_tool()));
  } else if (capture == Capture::kOwn) {
    // A trace that cannot be read must not cost the figures, or hide why the ranks failed.
    try {
      run = session.collect(offsets);
    } catch (const Error& error) {
      run.warn("not_captured", fmt::format("There is no timeline: {}", error.what()));
    }
  }
  if (!failed) drop_steps(run);
  add_silent_ranks(run, ranks);
  return run;
}

}  // namespace weft::bench
