// Small inputs for what other libraries, devices and launchers write.

#include "tests/profiler/today/written_trace.h"

namespace weft::test {

TEST_CASE_FIXTURE(TraceUser, "the kernels of serving and expert libraries are their collectives") {
  for (const auto& [name, op] : std::initializer_list<std::pair<const char*, const char*>>{
           {"flashinfer::trtllm_mnnvl_allreduce::twoshotAllreduceKernel<4, half>", "all_reduce"},
           {"tensorrt_llm::kernels::moe_comm::moeA2ACombineKernel<4>", "all_to_all"},
           {"quickreduce::allreduce_prototype_twoshot<float>", "all_reduce"},
           {"aiter::reduce_scatter_cross_device_store<float, 8>", "reduce_scatter"},
           {"deep_ep::elastic::combine_impl<8>", "all_to_all"},
           {"dpsk::ep::internode::dispatch_ll<false>", "all_to_all"},
           {"mori::moe::EpCombineIntraNodeKernel<float>", "all_to_all"},
           {"oneccl_allreduce_pcie<float, 4>", "all_reduce"},
           {"meta::comms::ddaAllReduceTreeIpc<float, 4>", "all_reduce"},
           {"userbuffers_fp16_sum_inplace_gpu_mc_rs<8>", "reduce_scatter"},
           {"ncclSymkDevKernel_AllGather_LL", "all_gather"}}) {
    write("t.json", WrittenTrace().kernel("gemm", 10, 50).kernel(name, 40, 30, 20));
    CHECK(report("t.json", {"/ranks/0/exposed_comm_ns", "/collectives/0/op"}) ==
          fmt::format(R"(10000 "{}")", op));
  }
}

TEST_CASE_FIXTURE(TraceUser, "MTIA computes in pe_exe and communicates in hccl::") {
  WrittenTrace trace;
  trace.add("mtia_ccp_events", "pe_exe", 0, 1, 0, 30, R"("device":0,"stream":1)");
  write("t.json",
        trace.add("mtia_ccp_events", "hccl::allgather", 0, 2, 25, 12, R"("device":0,"stream":2)"));
  CHECK(report("t.json", {"/ranks/0/compute_ns", "/ranks/0/exposed_comm_ns"}) == "30000 7000");
}

TEST_CASE_FIXTURE(TraceUser, "batched sends and coalesced gathers have their sizes") {
  const auto call = [](const char* name, int in, int out) {
    return fmt::format(R"("Collective name":"{}","In msg nelems":{},"Out msg nelems":{},)"
                       R"("dtype":"Float","Group size":2,"Process Group Name":"0")",
                       name, in, out);
  };
  for (const int rank : {0, 1}) {
    WrittenTrace trace = rank_trace(rank);
    for (const auto& [name, at] : {std::pair("send", 10), std::pair("recv", 14)}) {
      trace.add("cpu_op", "record_param_comms", trace.pid, trace.pid, at, 2,
                fmt::format(R"({},"Rank":{})", call(name, 25, 25), 1 - rank));
    }
    trace.range("nccl:coalesced", 17, 3).kernel("ncclDevKernel_SendRecv", 20, 9, 20);
    trace.kernel("ncclDevKernel_AllGather_RING_LL", 50, 9, 20,
                 call("allgather_into_tensor_coalesced", 30, 60));
    write(fmt::format("j/{}.json", rank), trace);
  }
  CHECK(report("j", {"/collectives/0/op", "/collectives/0/bytes", "/collectives/1/op",
                     "/collectives/1/bytes"}) == R"("sendrecv" 100 "all_gather" 240)");
}

TEST_CASE_FIXTURE(TraceUser, "JAX's step numbers mark steps on each GPU, and hlo_op collectives") {
  WrittenTrace trace;
  for (const char* row : {R"("process_name","pid":9,"args":{"name":"/host:CPU"})",
                          R"("process_name","pid":1,"args":{"name":"/device:GPU:0"})",
                          R"("process_name","pid":2,"args":{"name":"/device:GPU:1"})",
                          R"("thread_name","pid":1,"tid":1,"args":{"name":"Stream #1"})",
                          R"("thread_name","pid":2,"tid":1,"args":{"name":"Stream #1"})"}) {
    trace.events.push_back(fmt::format(R"({{"ph":"M","name":{}}})", row));
  }
  for (const int step : {1, 2}) {
    trace.add("", "fit", 9, 1, 100 * step, 90, fmt::format(R"("step_num":"{}")", step));
    for (const int gpu : {1, 2}) {
      trace.add("", "shuffle", gpu, 1, 100 * step + 5, 20, R"("hlo_op":"ragged-all-to-all.1")");
    }
  }
  write("t.json", trace);
  CHECK(report("t.json", {"/ranks/1/comm_ns", "/ranks/1/steps/1/exposed_comm_ns",
                          "/ranks/1/steps/2"}) == "40000 20000 absent");
}

TEST_CASE_FIXTURE(TraceUser, "each file has a time base of its own") {
  for (const int rank : {0, 1}) {
    WrittenTrace trace = rank_trace(rank);
    trace.header += fmt::format(R"("baseTimeNanoseconds":170000000{}000000000,)", 3 * rank);
    write(fmt::format("j/{}.json", rank),
          with_steps(trace, rank == 1, rank == 0 ? 3'001'000 : 1000));
  }
  check_is_job("j");
}

TEST_CASE_FIXTURE(TraceUser, "a list of ranks that the profiler shortened still holds its ranks") {
  for (const int rank : {0, 35}) {
    const WrittenTrace trace = rank_trace(
        rank, 40, "node", R"({"pg_name":"0","pg_size":40,"ranks":"[0, 1, 2, ..., 39]"})");
    write(fmt::format("j/{}.json", rank), with_steps(trace, rank == 35));
  }
  CHECK(report("j", {"/late_ranks/0/rank", "/late_ranks/0/wait_ns"}) == "35 240000");
}

TEST_CASE_FIXTURE(TraceUser, "graphs on two hosts meet in the steps that both captured") {
  for (const int rank : {0, 1}) {
    WrittenTrace trace = rank_trace(rank, 2, rank == 0 ? "near" : "far");
    for (int step = 3 * rank; step < 13 + 3 * rank; ++step) {
      const double at = 5e6 * rank + 1000 * step + 37 * (step * step % 11);
      const double gemm = 100 + 30 * rank;
      const std::string link = fmt::format(R"("correlation":{})", step + 1);
      trace.add("cuda_runtime", "cudaGraphLaunch", trace.pid, trace.pid, at, 1, link)
          .add("kernel", "gemm", rank, 7, at + 5, gemm, link)
          .add("kernel", kAllReduce, rank, 7, at + 5 + gemm, 200 - gemm, link);
    }
    write(fmt::format("j/{}.json", rank), trace);
  }
  // Steps 3 to 12, with a wait of 30 us in each.
  CHECK(report("j", {"/late_ranks/0/rank", "/late_ranks/0/wait_ns"}) == "1 300000");
}

}  // namespace weft::test
