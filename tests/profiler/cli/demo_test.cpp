#include <doctest/doctest.h>

#include "profiler/analysis/figures/breakdown.h"
#include "profiler/source/source.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

TEST_CASE("the demo saves and draws each op unfused and fused, and says how to view them") {
  const TempDir dir;
  const auto result = run_shell(dir.path(), "weft demo");
  INFO(result.out, result.err);
  REQUIRE(result.exit_code == 0);
  for (const char* part : {"All results are exact", "paced, ", "unpaced", "weft view demo-"}) {
    CHECK(result.out.find(part) != std::string::npos);
  }
  CHECK(source::list(dir / "weft.db").size() == 4);
  for (const std::string name : {"all_gather_matmul-unfused", "all_gather_matmul-fused",
                                 "matmul_reduce_scatter-unfused", "matmul_reduce_scatter-fused"}) {
    CAPTURE(name);
    CHECK(read_file(dir / ("weft-demo/" + name + ".svg")).find("paced link") != std::string::npos);
    const auto ranks = analysis::measure(source::open("demo-" + name, dir / "weft.db"));
    REQUIRE(ranks.size() == 2);
    CHECK((ranks[0].overlapped_ns + ranks[1].overlapped_ns == 0) == name.ends_with("unfused"));
  }
}

TEST_CASE("the demo refuses a store or a folder that it cannot use before it runs anything") {
  const TempDir dir;
  dir.write("notes.txt", "not a database, and not a folder");
  for (const std::string flag : {"--db", "--output"}) {
    const auto result = run_shell(dir.path(), "weft demo " + flag + " notes.txt");
    INFO(result.err);
    CHECK(result.exit_code == 2);
    CHECK(result.err.starts_with("weft: "));
    CHECK(result.err.find("notes.txt") != std::string::npos);
  }
  CHECK(read_file(dir / "notes.txt") == "not a database, and not a folder");
  CHECK(!std::filesystem::exists(dir / "weft.db"));
}

}  // namespace
}  // namespace weft::test
