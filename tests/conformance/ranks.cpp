#include "tests/conformance/ranks.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace weft::test {
namespace {

// Plain data, so that a child process can leave it in shared memory.
struct RankReport {
  std::optional<ErrorCode> code;
  std::array<char, 2048> message{};
};

void run_and_report(const std::function<void(int)>& body, int rank, RankReport& report) {
  try {
    body(rank);
  } catch (const std::exception& error) {
    if (const auto* own = dynamic_cast<const Error*>(&error)) report.code = own->code();
    std::string_view(error.what()).copy(report.message.data(), report.message.size() - 1);
  }
}

// Returns the signals that killed them.
std::vector<int> run_as_processes(int ranks, const std::function<void(int)>& run) {
  std::vector<pid_t> children;
  for (int rank = 0; rank < ranks; ++rank) {
    children.push_back(fork());
    if (children.back() < 0) throw std::runtime_error("cannot fork");
    if (children.back() > 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // The test framework would report a crash as this copy's own.
    for (const int crash : {SIGSEGV, SIGABRT, SIGINT, SIGTERM}) std::signal(crash, SIG_DFL);
    run(rank);
    _exit(0);
  }
  std::vector<int> signals;
  for (const pid_t child : children) {
    int status = 0;
    waitpid(child, &status, 0);
    signals.push_back(WIFSIGNALED(status) ? WTERMSIG(status) : (status != 0 ? SIGABRT : 0));
  }
  return signals;
}

}  // namespace

std::string unique_job() {
  static std::atomic<int> jobs = 0;
  return fmt::format("test {} {}", getpid(), ++jobs);
}

int free_port() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  if (probe < 0) throw std::runtime_error("cannot open a socket");
  const bool found = bind(probe, any, size) == 0 && getsockname(probe, any, &size) == 0;
  close(probe);
  if (!found) throw std::runtime_error("no port is free");
  return ntohs(address.sin_port);
}

Options options_for(int rank, int ranks, const std::string& job) {
  const char* const seconds = std::getenv("WEFT_TEST_TIMEOUT_S");
  return {.timeout = std::chrono::seconds(seconds != nullptr ? std::stoi(seconds) : 120),
          .membership = Membership{rank, ranks, job}};
}

std::vector<RankOutcome> run_each(RankKind kind, int ranks, const std::function<void(int)>& body) {
  const std::size_t bytes = ranks * sizeof(RankReport);
  auto* const reports = static_cast<RankReport*>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::uninitialized_default_construct_n(reports, ranks);
  const auto run = [&](int rank) { run_and_report(body, rank, reports[rank]); };
  std::vector<int> signals(ranks);
  if (kind == RankKind::kProcess) {
    signals = run_as_processes(ranks, run);
  } else {
    std::vector<std::jthread> threads(ranks);
    for (int rank = 0; rank < ranks; ++rank) threads[rank] = std::jthread(run, rank);
  }
  std::vector<RankOutcome> outcomes(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    outcomes[rank] = {reports[rank].code, reports[rank].message.data(), signals[rank]};
  }
  munmap(reports, bytes);
  return outcomes;
}

std::vector<RankOutcome> run_ranks(RankKind kind, int ranks, const RankBody& body,
                                   const std::function<void(Options&)>& adjust) {
  const std::string job = unique_job();
  return run_each(kind, ranks, [&](int rank) {
    Options options = options_for(rank, ranks, job);
    if (adjust) adjust(options);
    Communicator comm(options);
    body(comm);
  });
}

std::string failures(const std::vector<RankOutcome>& outcomes) {
  std::string lines;
  for (const RankOutcome& outcome : outcomes) {
    if (outcome.signal != 0) lines += fmt::format("killed by signal {}\n", outcome.signal);
    if (!outcome.message.empty()) lines += outcome.message + "\n";
  }
  return lines;
}

}  // namespace weft::test
