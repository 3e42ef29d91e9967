#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "profiler/analysis/hang/diagnosis.h"
#include "tests/support/files.h"

namespace weft::test {

/// Groups "tp" of `width` neighbours, crossed by groups "dp". The culprit never arrives at its tp
/// group's call, so that group waits for it, and all other ranks for that group.
inline hang::Diagnosis hung_job(int ranks, int width, int culprit) {
  using hang::CallState;
  hang::Diagnosis job = {.name = "dumps"};
  const int tp_groups = ranks / width;
  for (int group = 0; group < tp_groups + width; ++group)
    job.groups.push_back({std::to_string(group), group < tp_groups ? "tp" : "dp"});
  std::map<std::uint32_t, hang::Wait> waits;
  for (int rank = 0; rank < ranks; ++rank) {
    const auto tp = static_cast<std::uint32_t>(rank / width);
    const auto dp = static_cast<std::uint32_t>(tp_groups + rank % width);
    job.groups[tp].ranks.push_back(rank);
    job.groups[dp].ranks.push_back(rank);
    const bool is_near = rank / width == culprit / width;
    hang::Call gather = {tp, 9, "all_gather", {}, "float32[8]", "train.py:7 in step"};
    hang::Call reduce = {dp, 9, "all_reduce", {}, "float32[64]", "train.py:9 in step"};
    if (is_near) gather.state = rank == culprit ? CallState::kMissing : CallState::kWaiting;
    reduce.state = is_near ? CallState::kMissing : CallState::kWaiting;
    job.ranks.push_back({.rank = rank,
                         .role = rank == culprit ? hang::Role::kCulprit : hang::Role::kWaiting,
                         .calls = {{tp, 8, "all_gather"}, {dp, 8, "all_reduce"}, gather, reduce}});
    if (rank == culprit) continue;
    const hang::Wait wait = {
        .call = is_near ? gather : reduce,
        .awaited = {is_near ? culprit : culprit / width * width + rank % width},
        .distance = is_near || rank % width == culprit % width ? 1 : 2};
    waits.try_emplace(wait.call.group, wait).first->second.ranks.push_back(rank);
  }
  for (const auto& [group, wait] : waits) job.waits.push_back(wait);
  std::ranges::stable_sort(job.waits, {}, &hang::Wait::distance);
  job.faults.push_back(
      {.culprits = {culprit}, .call = job.waits[0].call, .what = "It never arrived."});
  return job;
}

/// The folder "dumps", of three ranks. Rank 2 never arrives at the second call.
inline void write_hung_dumps(const TempDir& folder) {
  const auto entry = [](int number, const char* state) {
    return fmt::format(
        R"({{"record_id":{0},"pg_id":0,"process_group":["0","default_pg"],"collective_seq_id":{0},)"
        R"("p2p_seq_id":0,"is_p2p":false,"profiling_name":"nccl:all_reduce","input_sizes":[[4]],)"
        R"("input_dtypes":["Float"],"state":"{1}","retired":{2}}})",
        number, state, number == 1);
  };
  for (const int rank : {0, 1, 2}) {
    folder.write(fmt::format("dumps/rank{}.json", rank),
                 R"({"version":"2.10","pg_config":{"0":{"name":"0","desc":"default_pg",)"
                 R"("ranks":"[0, 1, 2]"}},"entries":[)" +
                     entry(1, "completed") + (rank == 2 ? "" : "," + entry(2, "started")) + "]}");
  }
}

}  // namespace weft::test
