#include "profiler/bench/launch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "profiler/bench/placement.h"
#include "profiler/record/processes.h"
#include "profiler/record/session.h"
#include "weft/annotations.h"

namespace weft::bench {
namespace {

std::filesystem::path output_file(const std::filesystem::path& folder, int rank) {
  return folder / fmt::format("output-{}", rank);
}

std::filesystem::path error_file(const std::filesystem::path& folder, int rank) {
  return folder / fmt::format("error-{}", rank);
}

void leave_error(const std::filesystem::path& folder, int rank, const Error& error) {
  std::ofstream(error_file(folder, rank)) << static_cast<int>(error.code()) << ' ' << error.what();
}

std::optional<Error> error_left_by(const std::filesystem::path& folder, int rank) {
  std::ifstream file(error_file(folder, rank));
  int code = 0;
  std::string message;
  if (!std::getline(file >> code >> std::ws, message)) return std::nullopt;
  return Error(static_cast<ErrorCode>(code), message);
}

std::string describe_exit(int rank, record::Exit exit) {
  if (exit.signal == 0) return fmt::format("rank {} exited with code {}.", rank, exit.code);
  return fmt::format("rank {} was ended by signal {} ({}).", rank, exit.signal,
                     strsignal(exit.signal));
}

// One fault fails every rank. The best account is that of a rank with an error of its own, then
// that of a rank which died without a word, and last those of the ranks which only noticed.
std::optional<Error> find_cause(const record::Outcome& outcome,
                                const std::filesystem::path& folder) {
  std::string death;
  std::optional<Error> noticed;
  for (int rank = 0; rank < std::ssize(outcome.exits); ++rank) {
    if (outcome.exits[rank].code == 0) continue;
    if (outcome.interrupted) break;
    std::optional<Error> error = error_left_by(folder, rank);
    if (!error) {
      if (death.empty()) death = describe_exit(rank, outcome.exits[rank]);
    } else if (error->code() != ErrorCode::kPeerFailed) {
      return error;
    } else if (!noticed) {
      noticed = error;
    }
  }
  if (outcome.interrupted) return Error(ErrorCode::kAborted, "interrupted.");
  if (death.empty()) return noticed;
  return Error(ErrorCode::kPeerFailed, noticed ? death + " " + noticed->what() : death);
}

std::vector<record::Command> rank_commands(const Job& job, const record::Session& session,
                                           bool capture) {
  record::Command command{{record::own_program().string()}};
  command.arguments.insert(command.arguments.end(), job.arguments.begin(), job.arguments.end());
  command.arguments.insert(command.arguments.end(), {kRankFolderOption, session.folder().string()});
  if (capture) command.environment = session.environment();
  command.environment["WEFT_WORLD_SIZE"] = std::to_string(job.ranks);
  command.environment["WEFT_JOB"] =
      fmt::format("{}-{}", session.folder().filename().string(), getpid());
  // Otherwise OpenBLAS starts a thread for each CPU as it loads, and they spin for a while.
  command.environment["OPENBLAS_NUM_THREADS"] = "1";
  std::vector<record::Command> commands(job.ranks, command);
  for (int rank = 0; rank < job.ranks; ++rank) {
    commands[rank].environment["WEFT_RANK"] = std::to_string(rank);
  }
  return commands;
}

// A trace that cannot be read must not cost the figures, or hide why the ranks failed.
model::Run collect_or_warn(const record::Session& session) {
  try {
    return session.collect();
  } catch (const Error& error) {
    model::Run run;
    run.warn("not_captured", fmt::format("There is no timeline: {}", error.what()));
    return run;
  }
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

void run_rank_body(Communicator& comm, const std::filesystem::path& folder, const RankBody& body) {
  std::ofstream output(output_file(folder, comm.rank()), std::ios::binary);
  body(comm, output);
  if (output.flush()) return;
  throw Error(ErrorCode::kSystem,
              fmt::format("rank {} cannot write its results in {}. Free some space, or set TMPDIR.",
                          comm.rank(), folder.string()));
}

}  // namespace

JobOutcome launch(const Job& job) {
  const char* tool = std::getenv("NVTX_INJECTION64_PATH");
  const bool has_other_tool = tool != nullptr && *tool != '\0';
  const bool capture = job.capture && !has_other_tool;
  const record::Session session;
  const record::Outcome ended = record::run_processes(rank_commands(job, session, capture));

  JobOutcome outcome{.failure = find_cause(ended, session.folder())};
  std::ostringstream output;
  output << std::ifstream(output_file(session.folder(), 0), std::ios::binary).rdbuf();
  outcome.output = output.str();
  if (capture) outcome.run = collect_or_warn(session);
  if (job.capture && has_other_tool) {
    outcome.run.warn("not_captured",
                     fmt::format("There is no timeline: the ranges went to {}. Unset "
                                 "NVTX_INJECTION64_PATH for weft to record them.",
                                 tool));
  }
  add_silent_ranks(outcome.run, job.ranks);
  return outcome;
}

bool serve_as_rank(const std::filesystem::path& folder, const Options& options,
                   const RankBody& body) {
  const std::optional<Membership> member = membership_from_environment();
  if (!member) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("{} is for the ranks that weft starts. Leave it out.", kRankFolderOption));
  }
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { interrupt(); });
  pin_rank(member->rank, member->ranks);
  name_thread("compute");

  std::optional<Communicator> comm;
  const auto fail = [&](const Error& error) {
    leave_error(folder, member->rank, error);
    if (comm) comm->abort(error.what());
    return false;
  };
  try {
    run_rank_body(comm.emplace(options), folder, body);
    return true;
  } catch (const Error& error) {
    return fail(error);
  } catch (const std::bad_alloc&) {
    return fail({ErrorCode::kSystem,
                 fmt::format("rank {} is out of memory. Ask for a smaller size.", member->rank)});
  }
}

}  // namespace weft::bench
