#include "tests/profiler/today/written_trace.h"

namespace weft::test {

TEST_CASE_FIXTURE(TraceUser, "a kernel communicates by its args, else by its family") {
  const auto comm_of = [&](std::string_view name, std::string_view args = {}) {
    write("t.json", WrittenTrace().kernel("gemm", 10, 50).kernel(name, 40, 30, 20, args));
    return report("t.json", {"/ranks/0/comm_ns", "/collectives/0/op", "/collectives/0/bytes"});
  };
  CHECK(comm_of("sglang::all_reduce_two_shot_kernel<half>") == R"(30000 "all_reduce" null)");
  CHECK(comm_of("hybrid_ep::combine_kernel<8>") == R"(30000 "all_to_all" null)");
  CHECK(comm_of("mystery", R"("hlo_op":"all-gather-start.3")") == R"(30000 "all_gather" null)");
  CHECK(comm_of("mystery",
                R"("Collective name":"allreduce","Group size":4,"In msg nelems":96,)"
                R"("Out msg nelems":96,"dtype":"Float8_e8m0fnu")") == R"(30000 "all_reduce" 96)");
  for (const char* name : {"triton_poi_fused_all_reduce_add_3", "nccl_ep::repack", "mystery"}) {
    CHECK_MESSAGE(comm_of(name) == "0 absent absent", name);
  }
}

TEST_CASE_FIXTURE(TraceUser, "a copy communicates if a collective launched it and no kernel") {
  WrittenTrace trace;
  trace.range("nccl:_all_gather_base", 5, 10).kernel("Memcpy DtoD (Device -> Device)", 10, 40);
  write("t.json", trace.kernel("Memcpy DtoD (Device -> Device)", 100, 25));
  CHECK(report("t.json", {"/ranks/0/comm_ns", "/ranks/0/copy_ns"}) == "40000 25000");
}

TEST_CASE_FIXTURE(TraceUser, "gloo and MPI communicate for a GPU, unless NCCL does") {
  for (const char* name : {"gloo:all_reduce", "mpi:all_reduce"}) {
    WrittenTrace trace;
    write("t.json", trace.kernel("gemm", 10, 50).range(name, 40, 100));
    CHECK(report("t.json", {"/ranks/0/exposed_comm_ns"}) == "80000");
    write("t.json", WrittenTrace(trace).kernel("Memcpy PtoP", 200, 2));
    CHECK(report("t.json", {"/ranks/0/exposed_comm_ns"}) == "82000");
    write("t.json", trace.kernel(kAllReduce, 200, 7, 20));
    CHECK(report("t.json", {"/ranks/0/exposed_comm_ns"}) == "7000");
  }
}

TEST_CASE_FIXTURE(TraceUser,
                  "a kernel that starts apart and ends together is probably a collective") {
  for (const int rank : {0, 1}) {
    write(fmt::format("j/{}.json", rank),
          with_steps(rank_trace(rank), rank == 1, 1000, 4, "swirl"));
  }
  CHECK(report("j", {"/ranks/0/comm_ns", "/notes/0/code", "/notes/0/count"}) ==
        R"(0 "probable_collective" 1)");
  CHECK(report("j", {"/notes/0/message"}).ends_with("--comm swirl\""));
  check_is_job("j --comm swirl");
}

TEST_CASE_FIXTURE(TraceUser, "a kernel that is launched early on the same stream hides nothing") {
  write("same.json", WrittenTrace().kernel(kAllReduce, 10, 50).kernel("gemm", 30, 100));
  write("other.json", WrittenTrace().kernel(kAllReduce, 10, 50, 20).kernel("gemm", 30, 100));
  CHECK(report("same.json", {"/ranks/0/exposed_comm_ns", "/ranks/0/compute_ns"}) == "50000 70000");
  CHECK(report("other.json", {"/ranks/0/exposed_comm_ns"}) == "20000");
}

TEST_CASE_FIXTURE(TraceUser, "a graph without kernels is neither compute nor idle") {
  write("t.json", WrittenTrace().kernel("CUDA graph", 10, 100).kernel(kAllReduce, 90, 50, 20));
  CHECK(report("t.json", {"/ranks/0/compute_ns", "/ranks/0/unknown_ns", "/ranks/0/idle_ns"}) ==
        "0 80000 0");
  REQUIRE(run("weft export t.json -o t.html").exit_code == 0);
  CHECK(read_file(folder / "t.html").find(">80.0 us</td>") != std::string::npos);
}

TEST_CASE_FIXTURE(TraceUser, "time 0 of a picture is the start of a graph that comes first") {
  write("t.json", WrittenTrace()
                      .kernel("CUDA graph", 10, 100)
                      .kernel("gemm", 110, 10)
                      .kernel(kAllReduce, 120, 50, 20));
  REQUIRE(run("weft export t.json -o t.svg").exit_code == 0);
  CHECK(read_file(folder / "t.svg").find("1 rank · 160 us") != std::string::npos);
  REQUIRE(run("weft export t.json -o t.html").exit_code == 0);
  CHECK(read_file(folder / "t.html").find("110 us to 160 us") != std::string::npos);
}

TEST_CASE_FIXTURE(TraceUser, "a program with ranges alone gets its steps and their totals") {
  WrittenTrace trace;
  for (const int step : {0, 1, 2}) {
    trace.range(fmt::format("ProfilerStep#{}", step), 100 * step, 100)
        .range("load", 100 * step, 30);
  }
  write("t.json", trace);
  CHECK(report("t.json", {"/mean_step_ns", "/ranges"}) ==
        R"(100000 [{"name":"load","calls":3,"total_ns":90000}])");
}

TEST_CASE_FIXTURE(TraceUser, "an NPU's waits are no compute") {
  WrittenTrace trace;
  for (const char* row :
       {R"("pid":"1","args":{"name":"Ascend Hardware"})", R"("pid":"2","args":{"name":"HCCL"})"}) {
    trace.events.push_back(fmt::format(R"({{"ph":"M","name":"process_name",{}}})", row));
  }
  trace.add("", "aclnnAdd", 1, 1, 0, 30).add("", "EVENT_WAIT", 1, 1, 30, 40);
  write("t.json", trace.add("", "hcom_allGather__1_0_1", 2, 1, 20, 50));
  CHECK(report("t.json", {"/ranks/0/compute_ns", "/ranks/0/exposed_comm_ns"}) == "30000 40000");
}

}  // namespace weft::test
