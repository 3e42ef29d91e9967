#include "profiler/record/processes.h"

#include <doctest/doctest.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "weft/error.h"

namespace weft::record {
namespace {

using system::Command;

Command shell(const std::string& line) { return {.arguments = {"bash", "-c", line}}; }

bool has_no_children() { return waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD; }

/// Returns 0 once no process holds the other end, and -1 if nothing happens for long.
ssize_t read_one_byte(int pipe_end) {
  pollfd readable{.fd = pipe_end, .events = POLLIN};
  char byte = 0;
  return poll(&readable, 1, 30'000) == 1 ? read(pipe_end, &byte, 1) : -1;
}

TEST_CASE("each command gets its own environment and gives its own exit") {
  Command first = shell("exit $HOME");
  first.environment = {{"HOME", "7"}};
  const Outcome outcome = run_processes({first, shell("true"), shell("kill -KILL $$")});
  REQUIRE(outcome.exits.size() == 3);
  CHECK(outcome.exits[0].code == 7);
  CHECK(outcome.exits[1].code == 0);
  CHECK(outcome.exits[2].code == 128 + SIGKILL);
  CHECK(outcome.exits[2].signal == SIGKILL);
  CHECK_FALSE(outcome.interrupted);
}

TEST_CASE("after one failure the other processes are ended") {
  const Outcome outcome = run_processes({shell("exit 1"), shell("exec sleep 100")});
  CHECK(outcome.exits.at(1).signal == SIGKILL);
  CHECK(has_no_children());
}

TEST_CASE("a program that cannot start is named, and leaves no other running") {
  const Command missing{.arguments = {"/nonexistent/program"}};
  CHECK_THROWS_WITH_AS(run_processes({shell("exec sleep 100"), missing}),
                       doctest::Contains("Cannot start /nonexistent/program"), Error);
  CHECK(has_no_children());
  CHECK_THROWS_AS(run_processes({Command{}}), Error);
}

TEST_CASE("SIGTERM is passed on") {
  const Outcome outcome = run_processes({shell("kill -TERM $PPID; exec sleep 100")});
  CHECK(outcome.interrupted);
  CHECK(outcome.exits.at(0).signal == SIGTERM);
}

TEST_CASE("no child outlives a killed parent") {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const pid_t parent = fork();
  REQUIRE(parent >= 0);
  if (parent == 0) {
    dup2(ends[1], STDOUT_FILENO);
    const Command child = shell("trap '' TERM HUP; echo; exec sleep 100");
    run_processes({child, child});
    _exit(0);
  }
  close(ends[1]);
  CHECK(read_one_byte(ends[0]) == 1);
  CHECK(read_one_byte(ends[0]) == 1);
  kill(parent, SIGKILL);
  waitpid(parent, nullptr, 0);
  CHECK(read_one_byte(ends[0]) == 0);
  close(ends[0]);
}

}  // namespace
}  // namespace weft::record
