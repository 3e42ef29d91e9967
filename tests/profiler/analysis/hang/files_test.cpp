#include <doctest/doctest.h>

#include "profiler/tables/hang.h"
#include "tests/profiler/analysis/hang/written_dumps.h"
#include "tests/support/command.h"

namespace weft::test {
namespace {

using namespace std::string_literals;

const std::string kRank2Absent = "never_arrived proof [2]";

std::string pickled(const std::string& text) {
  return "X"s + static_cast<char>(text.size()) + "\0\0\0"s + text;
}

bool says(const std::string& message, std::string_view part) {
  CAPTURE(message);
  return message.find(part) != std::string::npos;
}

}  // namespace

TEST_CASE("the rank is found however the files are named") {
  for (const char* pattern :
       {"nccl_trace_rank_{}", "rank{}.json", "node7_trace_{}.pkl", "rank_{}_host12", "job2025{}",
        "node_rank_1_trace_{}", "{}-of-4", "run3/{}/dump"}) {
    CAPTURE(pattern);
    const TempDir folder;
    job_without_rank_2().write(folder, pattern);
    folder.write("model.pt", "PK\x03\x04");
    folder.write("config.json", R"({"entries": 3})");
    folder.write("train.log", "step 1\n");
    const hang::Diagnosis said = diagnosis_of(folder.path());
    CHECK(verdict_of(said) == kRank2Absent);
    CHECK(said.warnings.empty());
  }
}

TEST_CASE("names that hold no rank of the job are refused with the cure") {
  const TempDir folder;
  CHECK(says(refusal_of(folder.write("dump", job_without_rank_2().json_of(0))),
             "End each file's name with its rank"));
  CHECK(says(refusal_of(folder.write("dump_77", job_without_rank_2().json_of(0))),
             "is named as rank 77"));
}

TEST_CASE(
    "a dump that is cut, empty or missing blames its rank only if nothing else explains the hang") {
  const WrittenDumps job = job_without_rank_2();
  const TempDir folder;
  job.write(folder);
  for (const std::size_t bytes : {0, 9, 200}) {
    folder.write("rank_3", job.json_of(3).substr(0, bytes));
    const hang::Diagnosis said = diagnosis_of(folder.path());
    CHECK(verdict_of(said) == "never_arrived proof [2]");
    CHECK(said.ranks[3].role == hang::Role::kUnknown);
    CHECK(warns_of(said, "unreadable_dump"));
  }
  job.write(folder);
  std::filesystem::remove(folder / "rank_2");
  CHECK(verdict_of(diagnosis_of(folder.path())) == "died guess [2]");
  CHECK(verdict_of(diagnosis_of(folder / "rank_0")) == "died tie [1, 2, 3]");
}

TEST_CASE("the dumps of a few ranks blame nobody, and do not call the job healthy") {
  WrittenDumps job(6);
  job.groups.push_back({0, 1});
  job.add_to_all({});
  const TempDir folder;
  const hang::Diagnosis idle = diagnosis_of(folder.write("rank_0", job.json_of(0)));
  CHECK(tables::hang_headline(idle) == "No fault shows here, but nothing is known of ranks 1-5.");
  job.wait({0}, "all_reduce", 1);
  CHECK(verdict_of(diagnosis_of(folder.write("rank_0", job.json_of(0)))) ==
        "died tie [1, 2, 3, 4, 5]");
}

TEST_CASE("the dump of an earlier run is left out, and two runs are not mixed") {
  const TempDir folder;
  job_without_rank_2().write(folder, "new/rank_{}");
  WrittenDumps earlier(4);
  for (int call = 0; call < 9; ++call) earlier.add_to_all({});
  earlier.start_ns -= 86'400'000'000'000;
  folder.write("new/rank_2", earlier.json_of(2));
  CHECK(verdict_of(diagnosis_of(folder.path())) == "died guess [2]");
  CHECK(warns_of(diagnosis_of(folder.path()), "stale_dump"));
  earlier.write(folder, "old/rank_{}");
  CHECK(says(refusal_of(folder.path()), "Name the folders of one run"));
}

TEST_CASE("archives, compressed files and copies give the same answer") {
  const TempDir folder;
  job_without_rank_2().write(folder, "dumps/rank_{}");
  REQUIRE(run_shell(folder.path(), "cp -r dumps copy && gzip copy/* && tar czf all.tgz dumps copy")
              .exit_code == 0);
  for (const char* name : {"copy", "all.tgz", "."})
    CHECK(verdict_of(diagnosis_of(folder / name)) == kRank2Absent);
  const std::string whole = read_file(folder / "all.tgz");
  CHECK(says(refusal_of(folder.write("cut.tgz", whole.substr(0, whole.size() / 2))), "cut off"));
}

TEST_CASE("a pickle's long memo slots, floats and 64-bit numbers are read") {
  const TempDir folder;
  const std::string padding = pickled("pad") + pickled(std::string(120, 'x'));
  for (int rank = 0; rank < 2; ++rank) {
    const std::string entry = "}("s + pickled("process_group") + "j\0\x01\0\0"s + pickled("tp") +
                              "\x86" + pickled("duration_ms") + "G\x3F\xF0\0\0\0\0\0\0"s +
                              pickled("collective_seq_id") + "\x8A\x05\x01\0\0\0\x01"s +
                              pickled("profiling_name") +
                              pickled(rank == 0 ? "nccl:all_reduce" : "nccl:barrier") + "u";
    folder.write(fmt::format("rank_{}", rank),
                 fmt::format("\x80\x02}}({0}{0}{1}}}({2}}}({3}uu{4}]({5}eu.", padding,
                             pickled("pg_config"), pickled("7") + "r\0\x01\0\0"s,
                             pickled("ranks") + pickled("[0, 1]"), pickled("entries"), entry));
  }
  const hang::Diagnosis said = diagnosis_of(folder.path());
  CHECK(verdict_of(said) == "other_op tie [0, 1]");
  CHECK(said.faults.at(0).call.number == (std::int64_t{1} << 32) + 1);
  CHECK(said.groups.at(0).name == "7");
}

TEST_CASE("a pickle is never run, and its nesting, memo and repetition have limits") {
  const TempDir folder;
  const auto refusal = [&](const std::string& body) {
    return refusal_of(folder.write("rank_0", "\x80\x02" + body));
  };
  const std::string mark = (folder / "ran").string();
  CHECK(says(refusal("cos\nmkdir\n" + pickled(mark) + "\x85R."),
             "would import or run code, at byte 2"));
  CHECK(!std::filesystem::exists(mark));
  CHECK(says(refusal(std::string(100, '(')), "levels of nesting"));
  CHECK(says(refusal(std::string(100, ']') + std::string(99, 'a') + '.'), "levels of nesting"));
  CHECK(says(refusal("]r\xFF\xFF\xFF\x7F."), "memo"));
  CHECK(says(refusal("h\x05."), "never stored"));
  CHECK(says(refusal("X\xFF\xFF\xFF\x7Fshort"), "is cut off at byte 12"));
  std::string repeated = "](}q\0("s + pickled("seq_id") + "K\x01" + std::string(20'000, 'N') + 'u';
  for (int copy = 0; copy < 10'000; ++copy) repeated += "h\0"s;
  CHECK(says(refusal(repeated + "e."), "repeats its values"));
}

TEST_CASE("the earliest dumps, with one counter and no groups, are read") {
  const TempDir folder;
  for (int rank = 0; rank < 3; ++rank) {
    folder.write(
        fmt::format("nccl_trace_rank_{}", rank),
        fmt::format(
            R"({{"version":"1.0","entries":[{{"record_id":0,"pg_id":0,"seq_id":1,"profiling_name":"nccl:{}","state":"scheduled"}}]}})",
            rank == 1 ? "broadcast" : "all_reduce"));
  }
  CHECK(verdict_of(diagnosis_of(folder.path())) == "other_op proof [1]");
}

TEST_CASE("numbers that a tool has rewritten are read, and an entry without its number is damage") {
  const TempDir folder;
  const WrittenDumps job = job_without_rank_2();
  job.write(folder);
  const auto rewritten = [&](const char* number) {
    const std::string key = R"("collective_seq_id":)";
    std::string json = job.json_of(0);
    folder.write("rank_0", json.replace(json.rfind(key) + key.size(), 1, number));
    return diagnosis_of(folder.path());
  };
  for (const char* number : {"3.0", R"("3")"})
    CHECK(rewritten(number).ranks[0].role == hang::Role::kWaiting);
  CHECK(warns_of(rewritten("null"), "unreadable_dump"));
}

TEST_CASE("a folder with nothing to go by says how to get dumps") {
  const TempDir folder;
  folder.write("train.log", "step 1\n");
  CHECK(says(refusal_of(folder.path()), "TORCH_NCCL_DUMP_ON_TIMEOUT=1"));
  WrittenDumps(2).write(folder);
  CHECK(says(refusal_of(folder.path()), "the flight recorder was off"));
}

}  // namespace weft::test
