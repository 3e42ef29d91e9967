#pragma once

#include "tests/profiler/timeline/sample_run.h"

namespace weft::test {

struct JobShape {
  const char* name = "job";
  int steps = 3;
  int first_step = 1;
  std::int64_t start_ns = 0;
  std::int64_t late_gemm_ns = 400'000;
};

/// Two ranks and a step each millisecond. Rank 0 computes for 100 us and rank 1 for longer; then
/// they all-reduce 1 MiB, which ends 200 us after rank 1 joins.
inline model::Run job_run(const JobShape& shape) {
  constexpr const char* kArgs =
      R"({"Collective name":"allreduce","In msg nelems":262144,"Out msg nelems":262144,)"
      R"("Group size":2,"dtype":"Float","Process Group Name":"0","Process Group Ranks":"[0, 1]"})";
  model::Run run = {.name = shape.name, .kind = "kineto"};
  const model::LabelId all_reduce = run.labels.intern("ncclDevKernel_AllReduce_Sum_f32", "kernel");
  for (int rank = 0; rank < 2; ++rank) {
    run.ranks.push_back({.number = rank,
                         .attributes = {{model::attribute::kHost, "one"}},
                         .tracks = {{"9", "9"}, {"0", "7"}, {"0", "8"}}});
    const std::int64_t gemm_ns = rank == 0 ? 100'000 : shape.late_gemm_ns;
    for (int step = 0; step < shape.steps; ++step) {
      const std::int64_t start_ns = shape.start_ns + step * (shape.late_gemm_ns + 600'000);
      const std::int64_t length_ns = shape.late_gemm_ns + 200'000;
      add_sample(run, 0, "ProfilerStep#" + std::to_string(shape.first_step + step),
                 "user_annotation", start_ns, start_ns + length_ns);
      add_sample(run, 1, "gemm", "kernel", start_ns, start_ns + gemm_ns);
      run.ranks.back().events.append(
          {all_reduce, 2, kSampleEpochNs + start_ns + gemm_ns, length_ns - gemm_ns}, kArgs);
    }
    run.ranks.back().events.args.seal();
  }
  return run;
}

}  // namespace weft::test
