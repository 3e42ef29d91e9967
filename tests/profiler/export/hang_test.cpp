#include "profiler/export/hang.h"

#include <doctest/doctest.h>

#include "tests/profiler/timeline/hung_job.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::writers {

TEST_CASE("a dump's text stays text in a hang's picture and page") {
  hang::Diagnosis job = test::hung_job(8, 2, 3);
  const std::string text = "<b>&\x1b";
  job.name = text;
  for (hang::Group& group : job.groups) group.description = text;
  for (hang::Rank& rank : job.ranks) {
    for (hang::Call& call : rank.calls) call.op = call.tensors = call.source = text;
  }
  const test::TempDir folder;
  for (const char* name : {"hang.svg", "hang.html"}) {
    export_hang(job, folder / name);
    const std::string written = test::read_file(folder / name);
    CHECK(written.find("&#60;b&#62;&#38;") != std::string::npos);
    CHECK(written.find("<b>&") == std::string::npos);
    CHECK(written.find('\x1b') == std::string::npos);
  }
}

TEST_CASE("weft hang and weft export draw the same picture of dumps, and refuse other formats") {
  const test::TempDir folder;
  test::write_hung_dumps(folder);
  const auto drawn = test::run_shell(folder.path(), "weft hang dumps -o a.svg");
  CHECK(drawn.exit_code == 1);
  CHECK(test::run_shell(folder.path(), "weft export dumps -o b.svg && cmp a.svg b.svg").exit_code ==
        0);
  CHECK(test::read_file(folder / "a.svg").find(">Rank 2<") != std::string::npos);
  CHECK(test::run_shell(folder.path(), "weft export dumps -o a.png --theme dark").exit_code == 0);
  CHECK(test::read_file(folder / "a.png").starts_with("\x89PNG"));
  for (const char* line : {"weft hang dumps -o a.csv", "weft export dumps -o a.json"}) {
    const auto refused = test::run_shell(folder.path(), line);
    CHECK(refused.exit_code == 2);
    CHECK(refused.err.find(".svg, .png or .html") != std::string::npos);
  }
}

}  // namespace weft::writers
