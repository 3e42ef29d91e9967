#include <doctest/doctest.h>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

constexpr const char* kRingTrace = R"({"traceEvents":[
{"ph":"X","cat":"kernel","name":"gemm","pid":0,"tid":7,"ts":100,"dur":10},
{"ph":"X","cat":"kernel","name":"my_ring","pid":0,"tid":8,"ts":106,"dur":10}]})";

void check_says(const TempDir& folder, const std::string& line, int exit_code,
                const std::string& part) {
  const CommandResult result = run_shell(folder.path(), line);
  CAPTURE(line);
  CHECK(result.exit_code == exit_code);
  CHECK_MESSAGE((result.out + result.err).find(part) != std::string::npos, result.out, result.err);
}

}  // namespace

TEST_CASE("a user's rules change the figures of files and stored runs, but not the store") {
  const TempDir folder;
  folder.write("t.json", kRingTrace);
  folder.write("our.rules", "# ours\ncommunication ^my_*\n");
  check_says(folder, "weft import t.json --name kept", 0, "Saved");
  check_says(folder, "weft report --comm ring t.json --json", 0, R"("exposed_comm_ns":6000)");
  check_says(folder, "weft report kept --rules our.rules --json", 0, R"("exposed_comm_ns":6000)");
  check_says(folder, "weft report kept --json", 0, R"("exposed_comm_ns":0)");
  check_says(folder, "weft classes kept --rules our.rules", 0, "yours: communication ^my_*");
  check_says(folder, "weft classes kept --json", 0, R"("rule":"any other kernel")");
  check_says(folder, "weft export kept --comm ring -o a.svg && cat a.svg", 0,
             "60% of communication is exposed");
  check_says(folder, "weft report kept --comm rign", 0, "unused_rule");
  check_says(folder, "weft report kept --rules absent", 2, "absent: cannot be read");
}

TEST_CASE("an Nsight report names the command to run, or what nsys said") {
  const TempDir folder;
  folder.write("job.nsys-rep", "NVIDIA Tegra Profiler Report 1.");
  const std::string line = "w=$(command -v weft); PATH=$PWD/bin $w report job.nsys-rep";
  check_says(folder, line, 2, "nsys export --type sqlite --include-blobs=true job.nsys-rep");
  folder.write("bin/nsys", "#!/bin/sh\necho too new; exit 1\n");
  check_says(folder, "chmod +x bin/nsys; " + line, 2, "too new");
}

}  // namespace weft::test
