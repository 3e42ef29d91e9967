#include "tests/profiler/today/written_trace.h"

namespace weft::test {

namespace {

WrittenTrace long_trace() { return with_steps({}, false, 1000, 20'000); }

}  // namespace

TEST_CASE_FIXTURE(TraceUser, "an archive opens like its folder, and leaves nothing behind") {
  write_job("job/träce");
  folder.write("job/notes.txt", "from the issue");
  REQUIRE(run("mkdir tmp; tar cf a.tar job && tar czf a.tgz job && zstd -q a.tar && "
              "python3 -m zipfile -c a.zip job && python3 -m zipfile -c b.zip a.tgz")
              .exit_code == 0);
  for (const char* name : {"a.tar", "a.tgz", "a.tar.zst", "a.zip", "b.zip"}) check_is_job(name);
  CHECK(values("TMPDIR=$PWD/tmp weft report a.zip", {"/name", "/warnings/0/message"})
            .starts_with(R"("a" "passed over a.zip/job/notes.txt)"));
  CHECK(run("ls -A tmp").out.empty());
}

TEST_CASE_FIXTURE(TraceUser, "an archive writes only in its own folder, and a cut one says so") {
  write_job("job/r");
  REQUIRE(
      run("mkdir tmp; tar cPf up.tar --transform 's,^job,../../out,' job/r0.json job/r1.json && "
          "head -c 6000 up.tar >cut.tar")
          .exit_code == 0);
  CHECK(values("TMPDIR=$PWD/tmp weft report up.tar", {"/ranks/1/rank"}) == "1");
  CHECK(!std::filesystem::exists(folder / "out"));
  CHECK(run("weft report cut.tar").err.find("[broken_stream") != std::string::npos);
}

TEST_CASE_FIXTURE(TraceUser, "a reader that stops reading a query blocks no import") {
  write("t.json", long_trace());
  write_job("j/r");
  const CommandResult result =
      run("weft import t.json >/dev/null; weft query 'SELECT * FROM events' --csv >direct.csv; "
          "weft query 'SELECT * FROM events' --csv | "
          "(dd bs=1 count=1 status=none; weft import j >&2; echo $? >status; cat) >slow.csv; "
          "cmp direct.csv slow.csv && cat status");
  CHECK_MESSAGE(result.out == "0\n", result.err);
}

TEST_CASE_FIXTURE(TraceUser, "a file size limit gets a message and leaves no partial file") {
  write("t.json", long_trace());
  const CommandResult result = run("mkdir out; ulimit -f 64; weft export t.json -o out/o.csv");
  CHECK(result.exit_code == 3);
  CHECK(result.err.find("File too large") != std::string::npos);
  CHECK(run("ls -A out").out.empty());
}

TEST_CASE_FIXTURE(TraceUser, "a signal gets a message and leaves no temporary folder") {
  write_job("job/r");
  REQUIRE(run("mkdir tmp; tar cf a.tar job; mkfifo pipe").exit_code == 0);
  for (const char* name : {"INT", "TERM", "HUP"}) {
    // weft has unpacked the archive by the time it opens the pipe, where it then waits.
    const CommandResult result =
        run(fmt::format("TMPDIR=$PWD/tmp env --default-signal weft import a.tar pipe & "
                        "exec 3>pipe; ls tmp | wc -l; kill -{} $!; wait $!; ls tmp | wc -l",
                        name));
    CHECK_MESSAGE(result.out == "1\n0\n", name);
    CHECK(result.err.find("stopped by a signal") != std::string::npos);
  }
}

TEST_CASE_FIXTURE(TraceUser, "a second signal does not cut the cleaning short") {
  for (int file = 0; file < 300; ++file) folder.write(fmt::format("job/{}.txt", file), "x");
  const CommandResult result =
      run("mkdir tmp; tar cf a.tar job; mkfifo pipe; "
          "TMPDIR=$PWD/tmp env --default-signal weft import pipe a.tar & exec 3>pipe; "
          "n=0; while [ $((n += 1)) -lt 2000 ] && kill -HUP $!; do :; done; wait $!; ls tmp");
  CHECK(result.out.empty());
}

TEST_CASE_FIXTURE(TraceUser, "counters and PyTorch's memory events are drawn with their peaks") {
  WrittenTrace trace = with_steps({}, false);
  for (const int at : {1000, 1300, 2000}) {
    trace.events.push_back(
        fmt::format(R"({{"ph":"C","name":"power","pid":0,"ts":{},"args":{{"W":{}}}}})", at,
                    at == 1300 ? 655 : 90));
    trace.events.push_back(fmt::format(
        R"({{"ph":"i","name":"[memory]","pid":1,"tid":1,"ts":{},"args":{{"Device Type":1,)"
        R"("Device Id":0,"Total Allocated":{}}}}})",
        at, at == 1300 ? 3 << 20 : 512));
  }
  write("t.json", trace);
  REQUIRE(run("weft export t.json -o t.svg").exit_code == 0);
  const std::string svg = read_file(folder / "t.svg");
  for (const char* text : {">power<", ">peak 655<", ">GPU 0 memory<", ">peak 3 MiB<"}) {
    CHECK_MESSAGE(svg.find(text) != std::string::npos, text);
  }
}

}  // namespace weft::test
