#include <doctest/doctest.h>
#include <fmt/format.h>

#include <set>
#include <sstream>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

/// This build, installed once and then moved to a path with a space in it.
const fs::path& moved_prefix() {
  static const TempDir kFolder;
  static const fs::path kPrefix = [] {
    // Naming the component leaves the manifest of the user's own installation alone.
    const CommandResult result = run_shell(
        kFolder.path(),
        fmt::format("DESTDIR= '{}' --install '{}' --component weft --prefix \"$PWD/first\"",
                    WEFT_CMAKE, build_dir().string()));
    REQUIRE_MESSAGE(result.exit_code == 0, result.err);
    fs::rename(kFolder / "first", kFolder / "moved weft");
    return canonical(kFolder / "moved weft");
  }();
  return kPrefix;
}

/// What a line that must succeed prints, with the installed programs first on PATH.
std::string installed_output(const TempDir& folder, const std::string& line) {
  const CommandResult result =
      run_shell(folder.path(), fmt::format("set -e\nPREFIX='{}'\nPATH=$PREFIX/bin:$PATH\n{}",
                                           moved_prefix().string(), line));
  REQUIRE_MESSAGE(result.exit_code == 0, line, "\n", result.out, result.err);
  return result.out;
}

void check_holds(const std::string& text, const std::string& part) {
  CHECK_MESSAGE(text.find(part) != std::string::npos, "no ", part, " in ", text);
}

bool can_run_mpi() {
  if (!WEFT_HAS_MPI) report_skip("this build has no mpi back end");
  return WEFT_HAS_MPI && has_program("mpirun");
}

constexpr const char* kTwoMpiRanks =
    "export ASAN_OPTIONS=detect_leaks=0 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1\n"
    "export OMPI_MCA_rmaps_base_oversubscribe=1 "
    "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe\n"
    "timeout 200 mpirun -n 2 ";

TEST_CASE("no installed file names the build's programs or libraries, or the source's headers") {
  const TempDir folder;
  CHECK(installed_output(folder, fmt::format("grep -rlF -e '{0}/bin' -e '{0}/lib' \"$PREFIX\" ||\n"
                                             "grep -rlF '{1}' \"$PREFIX/lib/cmake\" || echo none",
                                             build_dir().string(), source_dir().string())) ==
        "none\n");
}

TEST_CASE("libweft.so exports the public functions and Error's type, and nothing else") {
  if (!has_program("nm")) return;
  const TempDir folder;
  // The library's own code lies in namespaces within weft, and its interface in weft itself.
  const std::string declared = installed_output(
      folder, fmt::format("nm -C --defined-only '{}/lib/libweft_core.a' | cut -d' ' -f2- |\n"
                          "grep '^T weft::' | grep -Ev '^T weft::[a-z]+::' | sort -u",
                          build_dir().string()));
  check_holds(declared, "T weft::all_reduce(");
  const std::string listing =
      "nm -DC --defined-only \"$PREFIX/lib/libweft.so\" | cut -d' ' -f2- | sort -u | ";
  CHECK(installed_output(folder, listing + "grep '^T '") == declared);
  // What is left are copies of the headers' inline functions.
  const std::string rest =
      installed_output(folder, listing + "grep -Ev '^T |^W weft::([A-Z]\\w+::|\\w+[(])'");
  CHECK(rest == "V typeinfo for weft::Error\nV typeinfo name for weft::Error\n");
}

TEST_CASE("the installed weft finds its own parts") {
  const TempDir folder;
  const std::string found = installed_output(folder, "ln -s \"$PREFIX/bin/weft\" .; ./weft doctor");
  check_holds(found, moved_prefix() / "lib/libweft_capture.so");
  if (WEFT_GUI) check_holds(found, moved_prefix() / "bin/weft-view");
  if (WEFT_GUI) CHECK(exists(moved_prefix() / "bin/weft-serve"));
  if (!can_run_mpi()) return;
  installed_output(folder, kTwoMpiRanks + std::string("weft bench all_reduce -e 1K --backend mpi"));
  check_holds(installed_output(folder, "weft list"), "all_reduce");
}

TEST_CASE("without the MPI plug-in, as in the wheel, ranks of mpirun on several hosts choose tcp") {
  const TempDir folder;
  // Nothing says where they meet, so tcp fails before it opens a socket.
  const std::string said = installed_output(folder, R"(
    mkdir bin && cp "$PREFIX/bin/weft" bin && cp -r "$PREFIX/lib" . && rm -f lib/libweft_mpi.so
    bin/weft doctor --json
    env -u MASTER_ADDR OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_SIZE=1 \
      bin/weft bench barrier --backend auto 2>&1 || true)");
  CHECK(said.find(R"("mpi")") == std::string::npos);
  check_holds(said, "Set MASTER_ADDR");
}

TEST_CASE("the installed demo saves runs that the viewer and the SQLite extension open") {
  const TempDir folder;
  check_holds(installed_output(folder, "weft demo --no-view"), "All results are exact");
  if (WEFT_GUI) {
    installed_output(folder, "weft view 1 --screenshot demo.png --size 900x500");
    CHECK(read_file(folder / "demo.png").starts_with("\x89PNG"));
  }
  if (WEFT_SANITIZED || !has_program("sqlite3")) return;
  CHECK(installed_output(folder, R"(sqlite3 weft.db ".load '$PREFIX/lib/libweft_sqlite'" \
                                    'SELECT count(*) > 0 FROM events')") == "1\n");
}

TEST_CASE("the example builds on the installed library, and is right on 2 ranks") {
  const TempDir folder;
  installed_output(
      folder, fmt::format("'{0}' -S \"$PREFIX/share/doc/weft/examples/tensor_parallel_mlp\" -B . "
                          "-DCMAKE_PREFIX_PATH=\"$PREFIX\" {1}\n'{0}' --build .",
                          WEFT_CMAKE, WEFT_SAME_TOOLS));
  const auto check_matches = [](const std::string& output, const std::string& backend) {
    check_holds(output, "rank 0 of 2 on " + backend + ": matches");
    check_holds(output, "rank 1 of 2 on " + backend + ": matches");
  };

  folder.write("job",
               "export WEFT_WORLD_SIZE=2 WEFT_JOB=$PWD\n"
               "WEFT_RANK=1 ./mlp & WEFT_RANK=0 ./mlp && wait $!\n");
  check_matches(installed_output(folder, "weft record --name mlp -- bash job"), "shm");
  const std::string calls = installed_output(folder, "weft classes mlp --all");
  check_holds(calls, "all_gather_matmul");
  check_holds(calls, "matmul_reduce_scatter");

  if (can_run_mpi()) {
    check_matches(installed_output(folder, kTwoMpiRanks + std::string("./mlp mpi")), "mpi");
  }
}

using Words = std::set<std::string>;

Words lines_of(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.insert(line);
  return lines;
}

/// What bash offers for Tab after `line`.
Words offered(const TempDir& folder, const std::string& line) {
  return lines_of(installed_output(folder, fmt::format(R"(set +e
source "$PREFIX/share/bash-completion/completions/weft"
compopt() {{ :; }}
COMP_LINE='{}' COMP_POINT={}
_weft weft "${{COMP_LINE##*[ =:]}}"
for word in "${{COMPREPLY[@]}}"; do echo "$word"; done)",
                                                       line, line.size())));
}

TEST_CASE("bash completes the verbs and the long flags that the help lists") {
  const TempDir folder;
  const Words verbs = offered(folder, "weft ");
  CHECK(verbs.contains("report"));
  CHECK(verbs == lines_of(installed_output(
                     folder, R"(weft --help | sed -nE '/^Commands/I,/^$/s/^  ([a-z]+) .*/\1/p')")));
  Words commands = {"weft"};
  for (const std::string& verb : verbs) commands.insert("weft " + verb);
  for (const std::string& command : commands) {
    CAPTURE(command);
    const std::string flags = R"( --help | sed -nE 's/^ {2,10}(-[a-zA-Z], *)?(--[a-z_-]+).*/\2/p')";
    CHECK(offered(folder, command + " --") == lines_of(installed_output(folder, command + flags)));
  }
}

TEST_CASE("bash completes ops, choices, runs and files, each where it belongs") {
  const TempDir folder;
  folder.write("trace.json", R"({"traceEvents":[
{"ph":"X","cat":"kernel","name":"gemm","pid":0,"tid":7,"ts":1,"dur":5}]})");
  installed_output(folder, "weft import trace.json --name tuned:2 --db other.db");
  CHECK(offered(folder, "weft bench all_to") == Words{"all_to_all", "all_to_all_single"});
  CHECK(offered(folder, "weft bench barrier --backend n") == Words{"nccl"});
  CHECK(offered(folder, "weft bench -d .").empty());
  CHECK(offered(folder, "weft bench --ranks ").empty());
  CHECK(offered(folder, "weft remove t").empty());
  CHECK(offered(folder, "weft --db other.db remove t") == Words{"tuned:2"});
  CHECK(offered(folder, "weft remove --db other.db first tuned:") == Words{"2"});
  CHECK(offered(folder, "weft report --db=other.db --json t") == Words{"trace.json", "tuned:2"});
  CHECK(offered(folder, "weft remove --db trace.json t").empty());
  CHECK(offered(folder, "weft nonsense ").empty());
}

}  // namespace
}  // namespace weft::test
