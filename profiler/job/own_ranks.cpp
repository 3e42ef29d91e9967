#include "profiler/job/own_ranks.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "profiler/record/processes.h"
#include "profiler/source/own_files.h"

namespace weft::job {
namespace {

constexpr const char* kFolderVariable = "WEFT_STARTER_FOLDER";

std::filesystem::path file_of(const std::filesystem::path& folder, const char* kind, int rank) {
  return folder / fmt::format("{}-{}", kind, rank);
}

void append_message(const std::filesystem::path& file, const std::string& bytes) {
  std::ofstream out(file, std::ios::binary | std::ios::app);
  if (out << bytes.size() << ' ' << bytes << std::flush) return;
  throw Error(ErrorCode::kSystem,
              fmt::format("cannot write {}. Free some space, or set TMPDIR.", file.string()));
}

/// Those that are whole.
std::vector<std::string> messages_in(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  std::vector<std::string> messages;
  for (std::streamsize size = 0; in >> size;) {
    std::string bytes(size, '\0');
    if (in.ignore().read(bytes.data(), size)) messages.push_back(std::move(bytes));
  }
  return messages;
}

std::optional<Error> error_left_by(const std::filesystem::path& folder, int rank) {
  std::ifstream file(file_of(folder, "error", rank));
  int code = 0;
  std::string message;
  if (!std::getline(file >> code >> std::ws, message)) return std::nullopt;
  return Error(static_cast<ErrorCode>(code), message);
}

std::string describe_exit(int rank, system::Exit exit) {
  if (exit.signal == 0) return fmt::format("rank {} exited with code {}.", rank, exit.code);
  return fmt::format("rank {} was ended by signal {} ({}).", rank, exit.signal,
                     strsignal(exit.signal));
}

// One fault fails every rank. The best account is that of a rank with an error of its own, then
// that of a rank which died without a word, and last those of the ranks which only noticed.
std::optional<Error> find_cause(const record::Outcome& outcome,
                                const std::filesystem::path& folder) {
  if (outcome.interrupted) return Error(ErrorCode::kAborted, "interrupted.");
  std::string death;
  std::optional<Error> noticed;
  for (int rank = 0; rank < std::ssize(outcome.exits); ++rank) {
    if (outcome.exits[rank].code == 0) continue;
    std::optional<Error> error = error_left_by(folder, rank);
    if (!error) {
      if (death.empty()) death = describe_exit(rank, outcome.exits[rank]);
    } else if (error->code() != ErrorCode::kPeerFailed) {
      return error;
    } else if (!noticed) {
      noticed = error;
    }
  }
  if (death.empty()) return noticed;
  return Error(ErrorCode::kPeerFailed, noticed ? death + " " + noticed->what() : death);
}

}  // namespace

Outcome start_own_ranks(const Job& job, int ranks, const record::Session& session, bool capture) {
  const std::filesystem::path& folder = session.folder();
  system::Command command{job.flags.words()};
  command.arguments.insert(command.arguments.begin(), source::own_program());
  if (capture) command.environment = session.environment();
  command.environment[kFolderVariable] = folder;
  command.environment["WEFT_WORLD_SIZE"] = std::to_string(ranks);
  command.environment["WEFT_JOB"] = fmt::format("{}-{}", folder.filename().string(), getpid());
  // Otherwise OpenBLAS starts a thread for each CPU as it loads, and they spin for a while.
  command.environment["OPENBLAS_NUM_THREADS"] = "1";
  std::vector<system::Command> commands(ranks, command);
  for (int rank = 0; rank < ranks; ++rank) {
    commands[rank].environment["WEFT_RANK"] = std::to_string(rank);
    if (job.input) append_message(file_of(folder, "input", rank), job.input(rank));
  }
  const record::Outcome ended = record::run_processes(commands);
  return {.reports = messages_in(file_of(folder, "reports", 0)),
          .failure = find_cause(ended, folder)};
}

bool has_starter() { return std::getenv(kFolderVariable) != nullptr; }

Rank own_rank(Communicator& comm) {
  const std::filesystem::path folder = std::getenv(kFolderVariable);
  std::vector<std::string> inputs = messages_in(file_of(folder, "input", comm.rank()));
  return {.comm = comm,
          .input = inputs.empty() ? "" : std::move(inputs.front()),
          .report = [&comm, folder](const std::string& bytes) {
            if (comm.rank() == 0) append_message(file_of(folder, "reports", 0), bytes);
          }};
}

void tell_starter(const Error& error) {
  const int rank = membership_from_environment().value_or(Membership{}).rank;
  std::ofstream(file_of(std::getenv(kFolderVariable), "error", rank))
      << static_cast<int>(error.code()) << ' ' << error.what();
}

}  // namespace weft::job
