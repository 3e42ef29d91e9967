#include "tests/support/command.h"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <set>
#include <sstream>

#include "profiler/record/recording.h"
#include "profiler/source/own_files.h"
#include "tests/support/files.h"

namespace weft::record {
namespace {

// Not a test: the cases below record it. It does as $STEPS says.
TEST_CASE("scripted program" * doctest::skip()) {
  const char* script = std::getenv("STEPS");
  std::istringstream steps(script != nullptr ? script : "");
  for (std::string step; steps >> step;) {
    if (step == "pop") {
      nvtxRangePop();
    } else if (step == "crash") {
      kill(getpid(), SIGKILL);
    } else if (step.starts_with('+')) {
      nvtxRangePushA(step.c_str() + 1);
    } else {
      nvtxMarkA(step.c_str());
    }
  }
}

struct Span {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::string process;
  std::string thread;
  std::string args;

  bool holds(const Span& other) const {
    return start_ns <= other.start_ns && other.end_ns <= end_ns && process == other.process;
  }
};

class Recorded {
 public:
  /// In `line`, PROGRAM stands for the scripted program.
  test::CommandResult shell(std::string line) const {
    if (const std::size_t at = line.find("PROGRAM"); at != std::string::npos) {
      line.replace(
          at, 7, fmt::format("'{}' -ns -m '-tc=scripted program'", source::own_program().string()));
    }
    return test::run_shell(folder_.path(), "export TMPDIR=$PWD; " + line);
  }

  model::Run run(const std::string& name) const { return source::open(name, folder_ / "weft.db"); }

  /// Each event by its name, which must be unique.
  std::map<std::string, Span> spans(const std::string& name) const {
    const model::Run stored = run(name);
    std::map<std::string, Span> found;
    for (const model::Rank& rank : stored.ranks) {
      model::ArgsReader args(rank.events.args);
      for (std::size_t i = 0; i < rank.events.size(); ++i) {
        const model::Track& track = rank.tracks[rank.events.track[i]];
        found[std::string(stored.labels[rank.events.label[i]].name)] = {
            rank.events.start_ns[i], rank.events.end_ns(i), track.process_id, track.thread_id,
            std::string(args.at(i))};
      }
    }
    CHECK(found.size() == stored.event_count());
    return found;
  }

  std::string names(const std::string& run_name) const {
    std::string text;
    for (const auto& [name, span] : spans(run_name)) text += name + " ";
    return text;
  }

 private:
  test::TempDir folder_;
};

bool says(const test::CommandResult& result, const char* text) {
  return result.err.find(text) != std::string::npos;
}

TEST_CASE("the command keeps its arguments, stdin, stdout and exit code") {
  const Recorded here;
  const auto result = here.shell(
      R"(echo in | weft record -- sh -c 'cat; printf "%s|" "$@"; exit 7' - [a,b] '' -- --help ++)");
  CHECK(result.out == "in\n[a,b]||--|--help|++|");
  CHECK(result.exit_code == 7);
  CHECK(says(result, "Nothing was captured"));
  CHECK(here.shell("ls -A").out == "");
}

TEST_CASE("bad usage is refused in one line before the command runs") {
  const Recorded here;
  for (const char* words :
       {"", "--", "touch ran", "-- ./absent", "--delay soon -- touch ran",
        "--delay nan -- touch ran", "--duration 0 -- touch ran", "--no-save -- touch ran",
        "--name 12 -- touch ran", "--spool-dir /dev/null/spools -- touch ran"}) {
    const auto result = here.shell(std::string("weft record ") + words);
    INFO(std::string(words), ": ", result.err);
    CHECK(result.exit_code == 2);
    CHECK(result.err.find('\n') == result.err.size() - 1);
  }
  CHECK(here.shell("ls -A").out == "");
}

TEST_CASE("a signal for weft reaches the command, which decides how to end") {
  for (const std::string signal : {"INT", "TERM", "USR1"}) {
    const auto result = Recorded().shell(fmt::format(
        "timeout --foreground 60 weft record -- sh -c "
        "'trap \"echo caught; exit 5\" {0}; kill -{0} $PPID; while :; do sleep 0.01; done'",
        signal));
    CHECK(result.out == "caught\n");
    CHECK(result.exit_code == 5);
  }
}

TEST_CASE("a killed command's run is saved and marked as cut short") {
  const Recorded here;
  const auto result = here.shell("STEPS='+done pop +stuck crash' weft record --name a -- PROGRAM");
  CHECK(result.exit_code == 137);
  CHECK(here.names("a") == "done stuck ");
  CHECK(here.run("a").warnings.back().code == "cut_short");
  CHECK(says(result, "No GPU work"));
}

TEST_CASE("the options bound what is saved, and an empty capture names them") {
  const Recorded here;
  const std::string steps = "STEPS='a +b c pop d' weft record ";
  here.shell(steps + "--name range --capture-range b -- PROGRAM");
  CHECK(here.names("range") == "b c ");
  here.shell(steps + "--name all --delay 0 --duration 3600 -- PROGRAM");
  CHECK(here.names("all") == "a b c d ");
  CHECK(says(here.shell(steps + "--delay 3600 -- PROGRAM"), "within --delay 3600"));
  CHECK(says(here.shell(steps + "--duration 0.001ms -- PROGRAM"), "within --duration"));
  CHECK(says(here.shell(steps + "--capture-range z -- PROGRAM"), "within --capture-range z"));
}

TEST_CASE("the time between capture ranges is no part of the span") {
  const Recorded here;
  here.shell("STEPS='+b pop a +b pop' weft record --name two --capture-range b -- PROGRAM");
  const model::Events events = here.run("two").ranks.at(0).events;
  REQUIRE(events.size() == 2);
  const std::string span = std::to_string(events.duration_ns[0] + events.duration_ns[1]);
  CHECK(here.shell("weft report two --compute b --json").out.find("\"span_ns\":" + span + ",") !=
        std::string::npos);
}

TEST_CASE("spools that several recordings keep are imported as one run") {
  const Recorded here;
  here.shell(
      "for r in 0 1; do RANK=$r STEPS=\"+on m$r pop\" "
      "weft record --capture-range on --spool-dir kept --no-save -- PROGRAM; done");
  CHECK(here.shell("ls").out == "kept\n");
  CHECK(here.shell("weft import kept --name both").err == "");
  const model::Run run = here.run("both");
  REQUIRE(run.ranks.size() == 2);
  CHECK(run.ranks[1].number == 1);
  CHECK(run.event_count() == 4);
}

TEST_CASE("a capture that cannot be saved is kept") {
  const Recorded here;
  const auto result =
      here.shell("STEPS=a weft record -- sh -c 'mkdir weft.db; exec \"$@\"' - PROGRAM");
  CHECK(result.exit_code == 3);
  CHECK(says(result, "The capture is kept"));
  here.shell("rmdir weft.db; weft import weft-capture-* --name later");
  CHECK(here.names("later") == "a ");
}

TEST_CASE("the capture library is needed only to capture") {
  const test::TempDir folder;
  std::filesystem::create_directory(folder / "bin");
  std::filesystem::copy_file(test::build_dir() / "bin/weft", folder / "bin/weft");
  CHECK(test::run_shell(folder.path(), "bin/weft bench barrier -n 1 --no-trace").exit_code == 0);
  const test::CommandResult refused =
      test::run_shell(folder.path(), "bin/weft record -- touch ran");
  CHECK(refused.exit_code == 3);
  CHECK(refused.err.find("libweft_capture.so") != std::string::npos);
  CHECK_FALSE(std::filesystem::exists(folder / "ran"));
}

TEST_CASE("mpirun's processes become ranks") {
  if (!test::has_program("mpirun")) return;
  const Recorded here;
  here.shell(
      "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
      "OMPI_MCA_rmaps_base_oversubscribe=1 STEPS=a weft record --name job -- mpirun -n 2 PROGRAM");
  const model::Run run = here.run("job");
  REQUIRE(run.ranks.size() == 2);
  CHECK(run.ranks[1].number == 1);
}

void check_python_thread(const std::map<std::string, Span>& spans, const std::string& who) {
  const Span& outer = spans.at(who + " outer");
  std::int64_t previous_end_ns = outer.start_ns;
  for (int i = 0; i < 3; ++i) {
    const Span& step = spans.at(fmt::format("{} step {}", who, i));
    const Span& inner = spans.at(fmt::format("{} inner {} é", who, i));
    const Span& mark = spans.at(fmt::format("{} mark {}", who, i));
    CHECK((outer.holds(step) && step.holds(inner) && inner.holds(mark)));
    CHECK(std::set{outer.thread, step.thread, inner.thread, mark.thread}.size() == 1);
    CHECK(step.args == R"({"domain":"app","category":"steps"})");
    CHECK(step.start_ns >= previous_end_ns);
    previous_end_ns = step.end_ns;
  }
}

TEST_CASE("a Python script's threads and processes give every range, named and nested") {
  const Recorded here;
  const std::string python =
      fmt::format("export PYTHONPATH='{}':$PYTHONPATH; ", (test::build_dir() / "python").string());
  if (here.shell(python + "python3 -c 'from nvtx import annotate'").exit_code != 0) {
    return test::report_skip("Python's nvtx package is not installed: run scripts/setup --tests");
  }
  const auto script = test::source_dir() / "tests/profiler/record/annotated.py";
  REQUIRE(here.shell(python + "weft record -- python3 '" + script.string() + "'").exit_code == 0);
  const std::map<std::string, Span> spans = here.spans("annotated");
  CHECK(spans.size() == 4 * (1 + 3 * 10));
  std::set<std::string> processes;
  for (const std::string process : {"parent", "forked", "spawned", "executed"}) {
    const Span& all = spans.at(process + " all");
    processes.insert(all.process);
    for (const char* thread : {" 0", " 1", " 2"}) {
      CHECK(all.holds(spans.at(process + thread + " outer")));
      CHECK(spans.at(process + thread + " outer").thread != all.thread);
      check_python_thread(spans, process + thread);
    }
  }
  CHECK(processes.size() == 4);
}

}  // namespace
}  // namespace weft::record
