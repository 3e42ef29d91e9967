#include <doctest/doctest.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstddef>

#include "profiler/import/import.h"
#include "profiler/import/spool/spool_reader.h"
#include "profiler/spool/format.h"
#include "tests/profiler/capture/captured.h"
#include "weft/error.h"

namespace weft::test {
namespace {

std::string sample_spool() {
  const Capture capture;
  capture.run([] {
    const nvtxRangeId_t range = nvtxRangeStartA("whole");
    nvtxRangePushA("first");
    nvtxRangePop();
    nvtxRangeEnd(range);
    nvtxMarkA("final");
  });
  return read_file(capture.spools().at(0));
}

model::Run read_bytes(const std::string& bytes) {
  const TempDir folder;
  return readers::read_spools(std::vector{folder.write("copy.spool", bytes)});
}

TEST_CASE("a folder of spools imports like any trace") {
  const TempDir folder;
  folder.write("copy.spool", sample_spool());
  CHECK(readers::read_run(std::vector{folder.path()}).event_count() == 3);
}

// The file is never replaced. Its program slept 2 ms in a step and 1 ms after it, and was killed.
TEST_CASE("a spool of version 1 is still read") {
  const model::Run run =
      readers::read_spools(std::vector{source_dir() / "tests/profiler/capture/version-1.spool"});
  CHECK(run.event_count() == 5);
  const CapturedEvent step = only_event(run, "ProfilerStep#1");
  CHECK(step.end_ns - step.start_ns >= 2'000'000);
  CHECK(only_event(run, "époque").end_ns >= step.end_ns);
  CHECK(only_event(run, "loss").args ==
        R"({"domain":"library","category":"metrics","payload":0.25})");
  CHECK(only_event(run, "last").start_ns - only_event(run, "stuck").start_ns >= 1'000'000);
  CHECK(run.ranks.at(0).attributes.at("host") == "example");
  CHECK(warning_counts(run) == "cut_short=1 unfinished_range=1");
}

TEST_CASE("a truncated spool gives its whole records and a warning") {
  const std::string bytes = sample_spool();
  const model::Run run = read_bytes(bytes.substr(0, bytes.rfind("final")));
  CHECK(only_event(run, "first").label.phase == model::Phase::kSlice);
  CHECK(run.event_count() == 2);
  CHECK(warning_counts(run) == "damaged_spool=1");
}

TEST_CASE("a spool with no usable header is refused by name") {
  std::string bytes = sample_spool();
  CHECK_THROWS_WITH_AS(read_bytes(bytes.substr(0, 100)),
                       doctest::Contains("copy.spool: the spool's header is damaged"), Error);
  bytes[offsetof(spool::FileHeader, version)] = 99;
  CHECK_THROWS_WITH_AS(read_bytes(bytes), doctest::Contains("Upgrade weft"), Error);
}

TEST_CASE("no damaged byte after the header stops the reader or gives a negative time") {
  const std::string bytes = sample_spool();
  const std::size_t end = bytes.rfind("final");
  int noticed = 0;
  for (std::size_t position = spool::kHeaderBytes; position < end; ++position) {
    for (const char value : {'\x00', '\xff'}) {
      if (bytes[position] == value) continue;
      CAPTURE(position);
      std::string damaged = bytes;
      damaged[position] = value;
      const model::Run run = read_bytes(damaged);
      const model::Events& events = run.ranks.at(0).events;
      for (std::size_t i = 0; i < events.size(); ++i) {
        REQUIRE(std::min(events.start_ns[i], events.duration_ns[i]) >= 0);
      }
      if (!run.warnings.empty()) ++noticed;
    }
  }
  CHECK(noticed > 0);
}

}  // namespace
}  // namespace weft::test
