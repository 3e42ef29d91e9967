// The report that an import leaves in the store.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {

TEST_CASE("a saved report is the one that the stored events give, and is used only while it is") {
  if (!has_program("python3") || !has_program("sqlite3")) return;
  const TempDir folder;
  const auto printed = [&](const std::string& line) {
    const CommandResult result = run_shell(folder.path(), line);
    REQUIRE_MESSAGE(result.exit_code == 0, line, ": ", result.err);
    return result.out + result.err;
  };
  // A cut file gives a warning, a copy is left out of the report, and the second run has a suffix.
  printed(
      fmt::format("python3 '{}' run slow-gpu --out job && truncate -s -99 job/rank-3.json && "
                  "cp job/rank-0.json job/copy.json && weft import job --name a && "
                  "weft import job --name a",
                  (source_dir() / "tests/jobs/simulate.py").string()));
  const auto reports_after = [&](const std::string& sql) {
    return printed(
        fmt::format("cp weft.db b.db && sqlite3 b.db \"{}\" && "
                    "weft report 2 --db b.db && weft report 2 --db b.db --json",
                    sql));
  };
  const std::string expected = reports_after("DROP TABLE saved_reports");
  CHECK(expected.starts_with("a-2: "));
  CHECK(expected.find("[cut_off") != std::string::npos);
  CHECK(reports_after("DELETE FROM blocks") == expected);
  CHECK(reports_after("UPDATE saved_reports SET text = replace(text, '1', '2')") == expected);

  CHECK(printed("weft rename 2 new >/dev/null && weft report new").starts_with("new: "));
  CHECK(printed("weft report a --ranks 1").find("Ranks: 1\n") != std::string::npos);
}

}  // namespace weft::test
