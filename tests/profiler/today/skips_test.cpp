// The count of skipped cases, tried on this very program.

#include <doctest/doctest.h>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {

TEST_CASE("specimen that skips" * doctest::skip()) { CHECK_FALSE(shared_trace("no such trace")); }

TEST_CASE("specimen that passes" * doctest::skip()) { CHECK(has_program("bash")); }

TEST_CASE("a case that lacks its input counts as skipped, and so does a program of such cases") {
  const TempDir dir;
  const auto run = [&](const std::string& cases) {
    return run_shell(dir.path(),
                     "WEFT_TEST_RESULTS=today '" + (build_dir() / "tests/test_today").string() +
                         "' --no-skip -tc='" + cases + "' >&2; echo $?; '" +
                         (source_dir() / "tests/support/count_cases.sh").string() + "' .")
        .out;
  };
  const std::string skipped =
      "\nSkipped, because ../shared/traces/no such trace is absent:\n"
      "    today: specimen that skips\n";
  CHECK(run("specimen that skips") ==
        "77\n" + skipped + "\nTest cases: 0 passed, 1 skipped, 0 failed\n");
  CHECK(run("specimen*") == "0\n" + skipped + "\nTest cases: 1 passed, 1 skipped, 0 failed\n");
}

}  // namespace weft::test
