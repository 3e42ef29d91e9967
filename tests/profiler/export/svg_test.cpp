#include <doctest/doctest.h>

#include <future>
#include <ostream>

#include "profiler/export/export.h"
#include "profiler/export/output_file.h"
#include "tests/profiler/timeline/sample_run.h"
#include "tests/support/command.h"
#include "tests/support/files.h"
#include "weft/error.h"

namespace weft::writers {
namespace {

std::string svg_of(const model::Run& run, const ExportOptions& options = {}) {
  const test::TempDir folder;
  export_run(run, folder / "run.svg", options);
  return test::read_file(folder / "run.svg");
}

bool holds(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

}  // namespace

TEST_CASE("the picture states each rank's figures, for the window asked for") {
  const model::Run run = test::sample_run(2);
  const std::string whole = svg_of(run);
  CHECK(holds(whole, ">rank 1<"));
  CHECK(holds(whole, ">400 us exposed<"));
  CHECK(holds(svg_of(run, {{test::kSampleEpochNs, test::kSampleEpochNs + 700'000}}),
              ">100 us exposed<"));
}

TEST_CASE("paced runs and warnings are labelled") {
  model::Run run = test::sample_run();
  CHECK_FALSE(holds(svg_of(run), "paced"));
  run.attributes[model::attribute::kPacedLink] = "500 MB/s";
  run.warn({"dropped", 3, "Events were dropped."});
  CHECK(holds(svg_of(run), ">paced link: 500 MB/s<"));
  CHECK(holds(svg_of(run), ">Warning: Events were dropped. [dropped, 3 times]<"));
}

TEST_CASE("markup and control characters in names stay text") {
  const std::string name = "</text><script/> &x; ]]> \x01\xEF\xBF\xBF\"";
  model::Run run = test::sample_run();
  run.name = name + "\xFF";
  run.attributes[model::attribute::kPacedLink] = name;
  run.ranks[0].tracks[0].thread_name = name;
  run.warn({"odd", 1, name});
  test::add_sample(run, 0, name, "weft_compute", 0, 1'000'000);
  const test::TempDir folder;
  export_run(run, folder / "run.svg");
  CHECK_FALSE(holds(test::read_file(folder / "run.svg"), "<script"));

  if (!test::has_program("xmllint")) return;
  const auto result = test::run_shell(
      folder.path(), "xmllint --xpath 'count(//text()[contains(., \"</text>\")])' run.svg");
  CHECK(result.err == "");
  // The document's title, the heading, the paced label, the track, the slice and the warning.
  CHECK(std::stoi(result.out) == 6);
}

TEST_CASE("a run with no events still makes a picture") {
  CHECK(holds(svg_of(test::sample_run(0)), "no communication"));
}

TEST_CASE("two threads can write into one folder at once") {
  const test::TempDir folder;
  write_whole_file(folder / "slow", [&](std::ostream& slow) {
    slow << "first half, " << std::flush;
    std::async(std::launch::async, [&] {
      write_whole_file(folder / "quick", [](std::ostream& quick) { quick << "other"; });
    }).get();
    slow << "second half";
  });
  CHECK(test::read_file(folder / "slow") == "first half, second half");
  CHECK(test::read_file(folder / "quick") == "other");
}

TEST_CASE("a failed export leaves what was there") {
  const test::TempDir folder;
  const auto output = folder.write("run.svg", "before");
  const model::Run run = test::sample_run();
  CHECK_THROWS_AS(export_run(run, output, {{0, 10}}), Error);
  CHECK_THROWS_AS(export_run(run, folder / "run.docx"), Error);
  CHECK_THROWS_AS(export_run(run, folder / "missing/run.svg"), Error);
  CHECK(test::read_file(output) == "before");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

}  // namespace weft::writers
