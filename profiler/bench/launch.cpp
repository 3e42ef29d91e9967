#include "profiler/bench/launch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "profiler/bench/rank.h"
#include "profiler/record/processes.h"
#include "profiler/record/session.h"
#include "profiler/source/own_files.h"

namespace weft::bench {
namespace {

std::filesystem::path output_file(const std::filesystem::path& folder, int rank) {
  return folder / fmt::format("output-{}", rank);
}

std::filesystem::path input_file(const std::filesystem::path& folder, int rank) {
  return folder / fmt::format("input-{}", rank);
}

std::string bytes_in(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

void leave_inputs(const Job& job, const std::filesystem::path& folder) {
  for (int rank = 0; job.input && rank < job.ranks; ++rank) {
    std::ofstream file(input_file(folder, rank), std::ios::binary);
    if (file << job.input(rank) << std::flush) continue;
    throw Error(ErrorCode::kSystem,
                fmt::format("cannot write rank {}'s input in {}. Free some space, or set TMPDIR.",
                            rank, folder.string()));
  }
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
  record::Command command{{source::own_program().string()}};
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
  const Capture capture = choose_capture(job.capture);
  const record::Session session;
  leave_inputs(job, session.folder());
  const record::Outcome ended =
      record::run_processes(rank_commands(job, session, capture == Capture::kOwn));

  JobOutcome outcome{.failure = find_cause(ended, session.folder())};
  outcome.output = bytes_in(output_file(session.folder(), 0));
  outcome.run = assemble_run(session, {}, job.ranks, capture, outcome.failure.has_value());
  return outcome;
}

std::string input_of(const std::filesystem::path& folder, int rank) {
  return bytes_in(input_file(folder, rank));
}

bool serve_as_rank(const std::filesystem::path& folder, const Options& options,
                   const RankBody& body) {
  const std::optional<Membership> member = membership_from_environment();
  if (!member) {
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("{} is for the ranks that weft starts. Leave it out.", kRankFolderOption));
  }
  const std::optional<Error> failure =
      run_as_rank(*member, options, [&](Communicator& comm) { run_rank_body(comm, folder, body); });
  if (failure) leave_error(folder, member->rank, *failure);
  return !failure;
}

}  // namespace weft::bench
