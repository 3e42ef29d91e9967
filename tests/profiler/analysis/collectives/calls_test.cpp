#include <doctest/doctest.h>

#include "profiler/source/source.h"
#include "tests/profiler/analysis/collectives/job.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::analysis {

TEST_CASE("copies and barriers inside a fused range are one call's communication") {
  for (const std::string_view peer_copy : {"Memcpy PtoP", "Memcpy DtoD"}) {
    BuiltJob job(1);
    job.host(0, "symm_mem::fused_all_gather_matmul", {0, 50});
    job.launch(0, 10, "barrierKernel", {100, 110});
    job.launch(0, 20, peer_copy, {110, 200});
    job.launch(0, 30, "Memcpy DtoD", {300, 305});
    job.launch(0, 40, "gemm", {150, 300}, BuiltJob::kCompute);
    job.launch(0, 60, "Memcpy DtoD", {400, 500});
    const Collectives found = collectives_of(job.run);
    REQUIRE(found.ranks[0].calls.size() == 1);
    const Call& call = found.ranks[0].calls[0];
    const std::int64_t doubtful_us = peer_copy == "Memcpy DtoD" ? 5 : 0;
    CHECK(std::string(op_name(call.op)) == "all_gather_matmul");
    CHECK(call.busy_ns == (100 + doubtful_us) * kUs);
    CHECK(call.exposed_ns == (50 + doubtful_us) * kUs);
  }
}

TEST_CASE("NCCL's ranges give op, size and group, also for grouped calls") {
  BuiltJob job(1);
  job.host(0, "ncclCommInitRank", {0, 5}, R"({"communicator":"0x1","ranks":4,"rank":0})");
  job.host(0, "ncclAllGather", {10, 20}, R"({"communicator":"0x1","op":"all_gather","bytes":100})");
  job.launch(0, 15, "ncclDevKernel_Generic", {100, 110});
  job.host(0, "ncclGroupStart", {30, 31});
  for (int peer = 0; peer < 4; ++peer) {
    for (const char* op : {"send", "recv"}) {
      job.host(0, *op == 's' ? "ncclSend" : "ncclRecv", {32 + peer, 32 + peer},
               fmt::format(R"({{"communicator":"0x1","op":"{}","bytes":8,"peer":{}}})", op, peer));
    }
  }
  job.host(0, "ncclGroupEnd", {40, 50});
  job.launch(0, 45, "ncclDevKernel_SendRecv", {200, 210});
  const Collectives found = collectives_of(job.run);
  REQUIRE(found.matched.size() == 2);
  CHECK(std::string(op_name(found.matched[0].op)) == "all_gather");
  CHECK(found.matched[0].bytes == 400);
  CHECK(std::string(op_name(found.matched[1].op)) == "all_to_all");
  CHECK(found.matched[1].bytes == 32);
  CHECK(found.groups.at(found.matched[1].group).size == 4);
}

TEST_CASE("weft's GPU calls take their size from the whole call, not from its pieces") {
  BuiltJob job(1);
  const auto payload = [](int bytes) {
    return fmt::format(R"({{"op":"all_gather_matmul","communicator":"0x2","sequence":3,)"
                       R"("bytes":{},"rank":0,"ranks":3}})",
                       bytes);
  };
  job.add(0, "all_gather_matmul", "weft_call", BuiltJob::kHost, {0, 50}, payload(300));
  for (const int at : {10, 20}) {
    job.add(0, "transfer", "weft_call", BuiltJob::kHost, {at, at + 5}, payload(100));
    job.launch(0, at + 1, "Memcpy DtoD", {at * 10, at * 10 + 30});
  }
  job.launch(0, 30, "Memcpy DtoD", {300, 330});
  const Collectives found = collectives_of(job.run);
  REQUIRE(found.matched.size() == 1);
  CHECK(found.matched[0].bytes == 300);
  CHECK(found.ranks[0].calls[0].busy_ns == 60 * kUs);
}

TEST_CASE("sizes that make no sense are unknown") {
  for (const char* args : {R"({"Input Dims":[[9999999999,9999999999]],"Input type":["float"]})",
                           R"({"Input Dims":[[-4]],"Input type":["float"]})",
                           R"({"Input Dims":[[4]],"Input type":["quaternion"]})",
                           R"({"Input Dims":"[[4","Input type":7})", "{"}) {
    CAPTURE(args);
    BuiltJob job(1);
    job.host(0, "gloo:all_reduce", {0, 10}, args);
    const Collective collective = collectives_of(job.run).matched.at(0);
    CHECK(std::string(op_name(collective.op)) == "all_reduce");
    CHECK_FALSE(collective.bytes);
    CHECK_FALSE(collective.algbw_gbps);
  }
}

TEST_CASE("a real run's calls are matched, fused or not, and stored") {
  const test::TempDir folder;
  const auto bench = test::run_shell(
      folder.path(),
      "weft bench all_gather_matmul --ranks 2 --shape 64,32,16 -d float32 -n 2 -w 1 --name job");
  REQUIRE_MESSAGE(bench.exit_code == 0, bench.err);
  const Collectives found = collectives_of(source::open("job", folder / "weft.db"));
  std::size_t in_pieces = 0;
  std::size_t whole = 0;
  for (const Collective& collective : found.matched) {
    CHECK(collective.is_complete);
    if (std::string(op_name(collective.op)) != "all_gather_matmul") continue;
    CHECK(collective.bytes == 64 * 16 * 4);
    ++(found.call(collective.calls[0]).events.size() > 1 ? in_pieces : whole);
  }
  CHECK(in_pieces > 0);
  CHECK(whole > 0);
  const auto stored = test::run_shell(
      folder.path(), "weft query \"SELECT 'rows=' || count(wait_ns) || ';' FROM collectives\"");
  CHECK(stored.out.find(fmt::format("rows={};", 2 * found.matched.size())) != std::string::npos);
}

TEST_CASE("every call of a rank long enough to be read by several threads has its size") {
  BuiltJob job(1);
  constexpr int kCalls = 5;
  for (int call = 0; call < kCalls; ++call) {
    for (int i = 0; i < 65'535; ++i) job.host(0, "aten::view", {0, 1});
    job.host(0, "gloo:all_reduce", {10 + call, 11 + call},
             fmt::format(R"({{"Input type":["float"],"Input Dims":[[{}]]}})", call + 1));
  }
  const std::vector<Call> calls = collectives_of(job.run).ranks[0].calls;
  REQUIRE(calls.size() == kCalls);
  for (int call = 0; call < kCalls; ++call) CHECK(calls[call].bytes == 4 * (call + 1));
}

}  // namespace weft::analysis
