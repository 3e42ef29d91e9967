#include "profiler/system/process.h"

#include <doctest/doctest.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "weft/error.h"

namespace weft::system {
namespace {

Command shell(const std::string& line, Output output = Output::kBoth) {
  return {.arguments = {"bash", "-c", line}, .output = output};
}

void wait_for_output(Process& process) {
  while (process.output().empty() && !process.poll()) std::this_thread::yield();
}

TEST_CASE("a process gets its environment and no input, and its output is kept") {
  Command command = shell("cat; echo $HOME; echo two >&2; exit 3");
  command.environment = {{"HOME", "one"}};
  Process process(command);
  CHECK(process.wait().code == 3);
  CHECK(process.output() == "one\ntwo\n");
  CHECK(process.output(3) == "wo\n");

  Process errors_only(shell("echo one; echo two >&2", Output::kErrors));
  CHECK(errors_only.wait().code == 0);
  CHECK(errors_only.output() == "two\n");
}

TEST_CASE("a missing program is named, with the caller's cure") {
  CHECK_THROWS_WITH_AS(Process({.arguments = {"no-such-program"}, .cure = "Install it."}),
                       "Cannot start no-such-program (No such file or directory). Install it.",
                       Error);
}

TEST_CASE("a cancelled wait ends the process, even one that ignores SIGTERM") {
  const std::stop_source cancel;
  cancel.request_stop();
  Process obedient(shell("exec sleep 100"));
  CHECK_FALSE(obedient.poll());
  CHECK(obedient.wait(cancel.get_token()).signal == SIGTERM);

  Process stubborn(shell("trap '' TERM; echo; exec sleep 100"));
  wait_for_output(stubborn);
  CHECK(stubborn.wait(cancel.get_token()).code == 128 + SIGKILL);
}

TEST_CASE("the leader of a group is stopped with all that it started") {
  std::array<int, 2> ends{};  // All inherit the pipe, which so closes when the last has ended.
  REQUIRE(pipe(ends.data()) == 0);
  {
    Command command = shell("sleep 100 & echo; wait");
    command.own_group = true;
    Process leader(command);
    close(ends[1]);
    wait_for_output(leader);
  }
  pollfd closed{.fd = ends[0]};
  CHECK(::poll(&closed, 1, 30'000) == 1);
  close(ends[0]);
}

}  // namespace
}  // namespace weft::system
