#pragma once

#include "tests/profiler/timeline/sample_run.h"

namespace weft::test {

inline constexpr const char* kLoaderName =
    "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__";

/// Two ranks and steps of 10 ms. Each host loads a batch, launches three GEMMs of 1 ms and an
/// all-reduce, and waits for the device. Rank 0 loads for 100 us and rank 1 for 6 ms, so the
/// all-reduce moves its bytes from 9.02 ms to 9.9 ms.
inline model::Run loader_run(int steps = 3) {
  constexpr std::int64_t kNsPerUs = 1000;
  constexpr const char* kArgs =
      R"({"Collective name":"allreduce","In msg nelems":262144,"Out msg nelems":262144,)"
      R"("Group size":2,"dtype":"Float","Process Group Name":"0","Process Group Ranks":"[0, 1]"})";
  model::Run run = {.name = "loader", .kind = "kineto"};
  for (int rank = 0; rank < 2; ++rank) {
    run.ranks.push_back({.number = rank,
                         .attributes = {{model::attribute::kHost, "one"}},
                         .tracks = {{"9", "9"}, {"0", "7"}, {"0", "8"}}});
    std::int64_t link = 0;
    for (int step = 0; step < steps; ++step) {
      const auto add = [&](model::TrackId track, const std::string& name, const char* category,
                           std::int64_t from_us, std::int64_t to_us,
                           std::int64_t id = model::kNoLink) {
        run.ranks.back().events.append(
            {run.labels.intern(name, category), track,
             kSampleEpochNs + (std::int64_t{step} * 10'000 + from_us) * kNsPerUs,
             (to_us - from_us) * kNsPerUs, id},
            track == 2 ? kArgs : "");
      };
      const std::int64_t loaded_us = rank == 0 ? 100 : 6000;
      add(0, "ProfilerStep#" + std::to_string(step + 1), "user_annotation", 0, 10'000);
      add(0, kLoaderName, "user_annotation", 0, loaded_us);
      for (std::int64_t i = 0; i < 4; ++i) {
        add(0, "cudaLaunchKernel", "cuda_runtime", loaded_us + 10 * i, loaded_us + 10 * i + 10,
            ++link);
        const std::int64_t start_us = loaded_us + 20 + 1000 * i;
        if (i < 3) add(1, "gemm", "kernel", start_us, start_us + 1000, link);
        if (i == 3) add(2, "ncclDevKernel_AllReduce_Sum_f32", "kernel", start_us, 9900, link);
      }
      add(0, "cudaDeviceSynchronize", "cuda_runtime", loaded_us + 40, 9910);
    }
    run.ranks.back().events.args.seal();
  }
  return run;
}

}  // namespace weft::test
