// A format needs one file. This one adds a toy format, and weft's own code knows nothing of it.

#include "profiler/import/format.h"

#include <sstream>

#include "profiler/import/input_error.h"
#include "tests/profiler/import/kineto_text.h"
#include "tests/profiler/import/trace_text.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

/// "{toy}", then a name, a start and a duration for each kernel. It begins as JSON does.
model::Run read_toy(readers::ByteSource& source, const readers::InputFile& /*file*/,
                    std::size_t /*threads*/) {
  std::istringstream text(std::string(source.peek(readers::kHeadBytes)));
  model::Run run;
  model::Rank& rank = run.ranks.emplace_back();
  rank.tracks.push_back({.process_id = "0", .thread_id = "7"});
  std::string name;
  text >> name;
  for (model::Event event; text >> name >> event.start_ns >> event.duration_ns;) {
    event.label = run.labels.intern(name, "kernel");
    rank.events.append(event);
  }
  if (!text.eof()) throw readers::BadFile("has a time that is no number.");
  return run;
}

const readers::RegisteredFormat kToy({
    .name = "toy",
    .matches = [](std::string_view head) { return head.starts_with("{toy}"); },
    .read = read_toy,
});

}  // namespace

TEST_CASE("a format that one file adds gets folders, compression, numbers and messages") {
  const TempDir dir;
  dir.write("job/rank1", "{toy} gemm 10 5 softmax 20 2");
  dir.write("job/rank0", "{toy} gemm 11 6");
  REQUIRE(run_shell(dir.path(), "gzip job/rank1").exit_code == 0);
  const model::Run run = read_path(dir / "job");
  CHECK(run.kind == "toy");
  CHECK(run.ranks.at(1).number == 1);
  CHECK(event_lines(run, 1) ==
        std::vector<std::string>{"X|kernel|gemm|0/7|10+5||", "X|kernel|softmax|0/7|20+2||"});
  CHECK(refusal_of([&] { return read_path(dir.write("bad", "{toy} gemm soon 5")); }) ==
        (dir / "bad").string() + ": has a time that is no number.");
}

TEST_CASE("UTF-16 and UTF-32 are refused with the cure, and UTF-8's mark is read") {
  const TempDir dir;
  dir.write("plain", R"([{"ph":"i","ts":1}])");
  for (const std::string name : {"UTF-16", "UTF-16LE", "UTF-16BE", "UTF-32", "UTF-32BE"}) {
    REQUIRE(run_shell(dir.path(), "iconv -f UTF-8 -t " + name + " plain >wide").exit_code == 0);
    const std::string message = refusal_of([&] { return read_path(dir / "wide"); });
    CHECK_MESSAGE(holds_text(message, "UTF-16 or UTF-32"), name);
    CHECK(holds_text(message, "Save it as UTF-8"));
  }
  CHECK(read_path(dir.write("marked", "\xEF\xBB\xBF" + read_file(dir / "plain"))).event_count() ==
        1);
}

}  // namespace weft::test
