// tests/jobs/judge_hangs.py has the random jobs. These are the cases that it does not make.
#include <doctest/doctest.h>

#include "tests/profiler/analysis/hang/written_dumps.h"

namespace weft::test {

TEST_CASE("a rank that is stuck in one group is not blamed in another") {
  WrittenDumps job(4);
  job.groups.insert(job.groups.end(), {{2, 3}, {0, 2}});
  job.add_to_all({});
  job.wait({2}, "all_reduce", 1);
  job.wait({0}, "all_reduce", 2);
  job.wait({1});
  const hang::Diagnosis said = diagnosis_of(job);
  CHECK(verdict_of(said) == "never_arrived proof [3]");
  CHECK(said.ranks_with(hang::Role::kWaiting) == std::vector{0, 1, 2});
  std::vector<std::string> waits;
  for (const hang::Wait& wait : said.waits)
    waits.push_back(fmt::format("{} for {} in {} at {}", wait.ranks, wait.awaited,
                                said.groups[wait.call.group].name, wait.distance));
  std::ranges::sort(waits);
  CHECK(waits == std::vector<std::string>{"[0] for [2] in 2 at 2", "[1] for [0, 2, 3] in 0 at 1",
                                          "[2] for [3] in 1 at 1"});
  CHECK(said.ranks[3].calls.back().state == hang::CallState::kMissing);
}

TEST_CASE("the call that is named is the first that the rank missed, in whichever layer") {
  for (const int layers_done : {1, 2, 3}) {
    WrittenDumps job(4);
    job.groups.insert(job.groups.end(), {{2, 3}, {0, 1, 3}});
    for (const int group : {1, 1, 1, 2, 1, 1, 1, 2}) job.add_to_all({.group = group});
    for (int layer = 0; layer < layers_done; ++layer) job.add_to_all({.group = 1});
    job.wait({2}, "all_reduce", 1);
    job.wait({0, 1}, "all_reduce", 2);
    const hang::Diagnosis said = diagnosis_of(job);
    CHECK(said.groups[said.faults.at(0).call.group].name == (layers_done < 3 ? "1" : "2"));
  }
}

TEST_CASE("two ranks that disagree are a tie, unless groups like theirs settle it") {
  WrittenDumps job(4);
  job.groups.insert(job.groups.end(), {{0, 1}, {2, 3}});
  job.wait({0}, "broadcast", 1);
  job.wait({1}, "all_reduce", 1);
  CHECK(verdict_of(job) == "other_op tie [0, 1]");
  job.add_to_all({.group = 2});
  CHECK(verdict_of(job) == "other_op guess [0]");
}

TEST_CASE("two faults at once are both named") {
  WrittenDumps job(6);
  job.groups.insert(job.groups.end(), {{0, 1, 2}, {3, 4, 5}});
  job.wait({0, 1}, "all_reduce", 1);
  job.wait({3, 5}, "all_reduce", 2);
  job.add({4}, {"all_reduce", 2, "scheduled", 9});
  CHECK(verdict_of(job) == "never_arrived proof [2]; other_size proof [4]");
}

TEST_CASE("a rank whose smaller call has finished is blamed, not those that still wait") {
  WrittenDumps job(3);
  job.wait({0, 2});
  job.add({1}, {.elements = 4});
  CHECK(verdict_of(job) == "other_size proof [1]");
}

TEST_CASE("a call that is skipped or added shows as a shift of the queued calls") {
  WrittenDumps job(3);
  for (const int elements : {1, 2, 3, 4})
    job.add_to_all({.state = "scheduled", .elements = elements});
  SUBCASE("skipped") {
    job.calls[1].erase(job.calls[1].begin());
    CHECK(diagnosis_of(job).faults.at(0).what.ends_with("so one was skipped."));
  }
  SUBCASE("added") {
    job.calls[1].insert(job.calls[1].begin(), {"barrier", 0, "scheduled"});
    CHECK(diagnosis_of(job).faults.at(0).what.ends_with("a call too many."));
  }
  CHECK(verdict_of(job) == "other_order proof [1]");
}

TEST_CASE("a call that only one rank of many makes is that rank's fault") {
  WrittenDumps job(4);
  job.add_to_all({});
  job.wait({0}, "barrier");
  CHECK(verdict_of(job) == "other_order guess [0]");
}

TEST_CASE("ranks that both send first are a tie") {
  WrittenDumps job(2);
  for (const char* name : {"send 0->1", "recv 0<-1"}) job.wait({0}, name);
  for (const char* name : {"send 1->0", "recv 1<-0"}) job.wait({1}, name);
  const hang::Diagnosis said = diagnosis_of(job);
  CHECK(verdict_of(said) == "other_order tie [0, 1]");
  CHECK(said.faults.at(0).next.find("batch_isend_irecv") != std::string::npos);
}

TEST_CASE("a message's peer is a position in its group") {
  WrittenDumps job(4);
  job.groups.push_back({1, 3});
  job.wait({1}, "recv 0<-1", 1);
  CHECK(verdict_of(job) == "never_arrived guess [3]");
  job.add({3}, {"send 1->0", 1, "scheduled", 16});
  CHECK(verdict_of(job) == "other_size tie [1, 3]");
}

TEST_CASE("members of a batch have the state of the entry that ends it") {
  for (const bool is_left_out : {false, true}) {
    WrittenDumps job(2);
    job.wait({0}, "send 0->1");
    job.add({0}, {.name = "recv 0<-1", .state = "scheduled", .is_in_batch = true});
    job.wait({1}, "send 1->0");
    job.add({1}, {.name = "recv 1<-0", .state = "scheduled", .is_in_batch = true});
    job.add_to_all({.name = "coalesced", .is_in_batch = true, .is_left_out = is_left_out});
    job.wait({0, 1}, "_broadcast_oop");
    job.add_to_all(
        {.name = "_broadcast_oop", .state = "scheduled", .elements = 3, .is_in_batch = true});
    job.add_to_all(
        {.name = "ALLGATHER_coalesced", .is_in_batch = true, .is_left_out = is_left_out});
    job.more = R"("pg_status":{"0":{"last_enqueued_collective":1,"last_completed_collective":1}},)";
    CHECK(verdict_of(job) == "healthy");
  }
}

TEST_CASE("a batch waits only for the peers that have not done their part") {
  WrittenDumps job(3);
  job.wait({1}, "send 1->0");
  job.add({1}, {.name = "recv 1<-2", .state = "scheduled", .is_in_batch = true});
  job.add({1}, {.name = "coalesced", .state = "scheduled", .is_in_batch = true});
  job.add({0}, {"recv 0<-1"});
  CHECK(verdict_of(job) == "never_arrived guess [2]");
}

TEST_CASE("a call that all made is a tie, unless the GPUs' states tell") {
  WrittenDumps job(3);
  job.wait({0, 1, 2});
  CHECK(verdict_of(job) == "all_arrived tie [0, 1, 2]");
  job.calls[0][0].state = job.calls[2][0].state = "started";
  CHECK(verdict_of(job) == "stuck_on_gpu proof [1]");
}

TEST_CASE("all-to-alls may differ in size, but their totals must fit") {
  WrittenDumps job(2);
  job.add({0}, {"all_to_all", 0, "scheduled", 4, 6});
  job.add({1}, {"all_to_all", 0, "scheduled", 8, 6});
  CHECK(verdict_of(job) == "all_arrived tie [0, 1]");
  job.calls[1][0].out_elements = 7;
  CHECK(verdict_of(job) == "other_size tie [0, 1]");
}

TEST_CASE("calls that an abort has completed still count as stuck") {
  WrittenDumps job = job_without_rank_2();
  for (const int rank : {0, 1, 3}) job.calls[rank].back().state = "completed";
  const hang::Diagnosis said = diagnosis_of(job);
  CHECK(verdict_of(said) == "never_arrived proof [2]");
  CHECK(warns_of(said, "impossible_finish"));
}

TEST_CASE("a last call that is still finishing on some ranks is no hang, unless it timed out") {
  WrittenDumps job(3);
  job.add_to_all({});
  job.calls[1][0].state = "scheduled";
  CHECK(verdict_of(job) == "healthy");
  CHECK(warns_of(diagnosis_of(job), "still_running"));
  job.calls[1][0].more = R"("retired":true,)";
  CHECK(verdict_of(job) == "stuck_on_gpu guess [1]");
}

TEST_CASE("a disagreement that finished long ago is only noted") {
  WrittenDumps job(3);
  job.add_to_all({});
  job.add_to_all({});
  job.calls[1][0].elements = 4;
  CHECK(verdict_of(job) == "healthy");
  CHECK(warns_of(diagnosis_of(job), "finished_mismatch"));
}

TEST_CASE("a group that has left one rank's ring is no sign of a fault") {
  WrittenDumps job(2);
  job.groups.push_back({0, 1});
  job.add_to_all({.group = 1});
  job.add_to_all({});
  job.calls[1][0].is_left_out = true;
  CHECK(verdict_of(job) == "healthy");
}

TEST_CASE("a recorder that was reset is not taken to hold every call") {
  WrittenDumps job(2);
  job.is_reset = true;
  job.groups.push_back({0, 1});
  for (const int group : {0, 1, 0}) job.add_to_all({.group = group});
  job.calls[1][0].is_left_out = job.calls[1][1].is_left_out = true;
  CHECK(verdict_of(job) == "healthy");
}

TEST_CASE("ranks that count their messages as collectives are lined up") {
  WrittenDumps job(4);
  job.miscounts = true;
  job.add_to_all({});
  for (int rank = 0; rank < 3; ++rank) {  // A pipeline, whose ends have fewer messages.
    job.add({rank}, {fmt::format("send {}->{}", rank, rank + 1)});
    job.add({rank + 1}, {fmt::format("recv {}<-{}", rank + 1, rank)});
  }
  job.add_to_all({.elements = 5});
  job.add_to_all({"broadcast"});
  for (const bool has_wrapped : {false, true}) {
    for (std::vector<WrittenCall>& own : job.calls) own[0].is_left_out = has_wrapped;
    CHECK(verdict_of(job) == "healthy");
    for (int rank = 0; rank < 4; ++rank) {
      WrittenDumps hung = job;
      hung.wait({0, 1, 2, 3});
      hung.calls[rank].back().name = "barrier";
      CHECK(verdict_of(hung) == fmt::format("other_op proof [{}]", rank));
      hung.calls[rank].pop_back();
      CHECK(verdict_of(hung) == fmt::format("never_arrived proof [{}]", rank));
    }
  }
}

TEST_CASE("of two idle ranks on gloo one may be in a recv, so that is no proof") {
  WrittenDumps job(5);
  job.add_to_all({});
  job.wait({0, 1, 2});
  CHECK(verdict_of(job) == "never_arrived proof [3, 4]");
  job.back_end = "gloo";
  CHECK(verdict_of(job) == "never_arrived guess [3, 4]");
}

TEST_CASE("hosts that have run past the length of their rings are not taken for finished") {
  const TempDir folder;
  for (int rank = 0; rank < 2; ++rank) {
    WrittenDumps job(2);
    for (int call = 1; call <= 10 + 3 * rank; ++call)
      job.add({rank}, {.state = "scheduled", .is_left_out = call <= 6 + 3 * rank});
    job.more =
        R"("pg_status":{"0":{"last_enqueued_collective":10,"last_completed_collective":2}},)";
    folder.write(fmt::format("rank_{}", rank), job.json_of(rank));
  }
  const hang::Diagnosis said = diagnosis_of(folder.path());
  CHECK(verdict_of(said) == "all_arrived tie [0, 1]");
  CHECK(said.faults.at(0).call.number == 3);
}

TEST_CASE("groups that share a name are told apart by their members") {
  const TempDir folder;
  for (int rank = 0; rank < 4; ++rank) {
    WrittenDumps job(4);
    job.groups.push_back({rank / 2 * 2, rank / 2 * 2 + 1});
    for (int turn = 0; turn <= rank / 2; ++turn)
      job.add_to_all({.group = 1, .elements = 1 + rank / 2});
    folder.write(fmt::format("rank_{}", rank), job.json_of(rank));
  }
  CHECK(verdict_of(diagnosis_of(folder.path())) == "healthy");
}

TEST_CASE("any back end and any op is taken, and roots and options are compared where stated") {
  WrittenDumps job(3);
  job.back_end = "nccl2";
  job.wait({0, 1, 2}, "shuffle");
  SUBCASE("op") { job.calls[2][0].name = "rotate"; }
  SUBCASE("root") { job.calls[2][0].more = R"("root":1,)"; }
  SUBCASE("options") { job.calls[2][0].more = R"("options_hash":"a1",)"; }
  CHECK(verdict_of(job) == "other_op proof [2]");
}

TEST_CASE("launches without states show a deadlock by their order") {
  WrittenDumps job(3);
  job.more = R"("weft_states_unknown":true,)";
  job.groups.push_back({0, 1, 2});
  for (const int group : {0, 0, 1, 0}) job.wait({0, 1, 2}, "all_reduce", group);
  CHECK(verdict_of(job) == "healthy");
  std::swap(job.calls[1][1], job.calls[1][2]);
  CHECK(verdict_of(job) == "other_order proof [1]");
}

TEST_CASE("dumps without entries are judged by their counters") {
  const TempDir folder;
  for (int rank = 0; rank < 3; ++rank) {
    WrittenDumps job(3);
    job.more = fmt::format(
        R"("pg_status":{{"0":{{"last_enqueued_collective":"{}","last_completed_collective":"40"}}}},)",
        rank == 1 ? 40 : 43);
    folder.write(fmt::format("rank_{}", rank), job.json_of(rank));
  }
  CHECK(verdict_of(diagnosis_of(folder.path())) == "never_arrived proof [1]");
}

TEST_CASE("the user's line is the innermost frame outside PyTorch and other packages") {
  WrittenDumps job = job_without_rank_2();
  job.calls[0].back().more =
      R"("frames":[{"name":"f","filename":"/e/site-packages/torch/d.py","line":1},
      {"name":"g","filename":"/e/site-packages/deepspeed/comm.py","line":2},
      {"name":"step","filename":"/home/torch/train.py","line":3},{"name":"main","filename":"m.py","line":4}],)";
  CHECK(diagnosis_of(job).faults.at(0).call.source == "/home/torch/train.py:3 in step");
}

}  // namespace weft::test
