// Times a replay's timed pass beside the same calls made directly, at 4 KiB on 2 ranks. Rank 0
// prints, for each case: its name, the direct and the replayed time of a call in us, and their
// ratio. All are medians over rounds that alternate between the two.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <functional>

#include "profiler/job/placement.h"
#include "profiler/replay/player.h"
#include "weft/weft.h"

namespace weft::replay {
namespace {

constexpr std::uint32_t kCostCalls = 200;
constexpr int kCostRounds = 501;
constexpr std::int64_t kFloats = 1024;
constexpr std::int64_t kHalf = kFloats / 2;

double middle_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

double call_us(Communicator& comm, const std::function<void()>& pass) {
  barrier(comm);
  const auto start = std::chrono::steady_clock::now();
  pass();
  const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
  return took.count() / kCostCalls;
}

// Each call is waited for `ahead` calls later.
template <typename Direct>
void compare_with_direct(Communicator& comm, const char* name, const Signature& signature,
                         Direct direct, std::uint32_t ahead = 1) {
  RankPlan plan{{{0, 1}}, {signature}, {}};
  for (std::uint32_t index = 0; index < kCostCalls; ++index) {
    plan.calls.push_back(
        {.wait_before = std::min(index + ahead, kCostCalls), .is_async = ahead > 1});
  }
  Player player(comm, plan, false);
  std::vector<double> direct_us;
  std::vector<double> replayed_us;
  std::vector<double> ratios;
  for (int round = 0; round < kCostRounds; ++round) {
    direct_us.push_back(call_us(comm, [&] {
      for (std::uint32_t index = 0; index < kCostCalls; ++index) direct(index);
    }));
    replayed_us.push_back(call_us(comm, [&] { player.play(); }));
    ratios.push_back(replayed_us.back() / direct_us.back());
  }
  if (comm.rank() != 0) return;
  std::printf("%s %.3f %.3f %.3f\n", name, middle_of(direct_us), middle_of(replayed_us),
              middle_of(ratios));
}

void compare_in_flight(Communicator& comm, const Signature& signature) {
  constexpr std::uint32_t kAhead = 8;
  job::Memory memory(comm, false);
  const Buffer all = memory.allocate(4 * kFloats * kAhead).view(DType::kFloat32, kFloats * kAhead);
  Stream stream;
  std::array<Event, kAhead> events;
  const auto direct = [&](std::uint32_t index) {
    const Buffer buffer = all.slice(index % kAhead * kFloats, kFloats);
    events.at(index % kAhead).synchronize();
    all_reduce(comm, buffer, buffer, {}, &stream);
    events.at(index % kAhead) = stream.record();
    if (index + 1 == kCostCalls) stream.synchronize();
  };
  compare_with_direct(comm, "all_reduce,8_in_flight", signature, direct, kAhead);
}

void compare_all_ops(Communicator& comm) {
  constexpr DType kType = DType::kFloat32;
  job::Memory memory(comm, false);
  const Buffer in = memory.allocate(4 * kFloats).view(kType, kFloats);
  const Buffer out = memory.allocate(4 * kFloats).view(kType, kFloats);
  const std::vector<ConstBuffer> ins = {in.slice(0, kHalf), in.slice(kHalf, kHalf)};
  const std::vector<Buffer> outs = {out.slice(0, kHalf), out.slice(kHalf, kHalf)};
  const std::vector<std::int64_t> halves = {kHalf, kHalf};
  const auto compare = [&](const Signature& signature, auto direct) {
    compare_with_direct(comm, op_name(signature.op), signature, [&](std::uint32_t) { direct(); });
  };
  const Signature sum{Op::kAllReduce, kType, {}, 0, -1, kFloats, kFloats};
  compare(sum, [&] { all_reduce(comm, in, in); });
  compare({Op::kAllGather, kType, {}, 0, -1, kHalf, kFloats},
          [&] { all_gather(comm, ins[0], out); });
  compare({Op::kReduceScatter, kType, {}, 0, -1, kFloats, kHalf},
          [&] { reduce_scatter(comm, in, outs[0]); });
  compare({Op::kAllToAll, kType, {}, 0, -1, kFloats, kFloats, halves, halves},
          [&] { all_to_all(comm, ins, outs); });
  compare({Op::kAllToAllSingle, kType, {}, 0, -1, kFloats, kFloats, halves, halves},
          [&] { all_to_all_single(comm, in, out); });
  compare({Op::kBroadcast, kType, {}, 0, 0, kFloats, kFloats}, [&] { broadcast(comm, in, in, 0); });
  compare_in_flight(comm, sum);
}

}  // namespace
}  // namespace weft::replay

int main() try {
  const std::string name = "replay-cost-" + std::to_string(getpid());
  const int rank = fork() == 0 ? 1 : 0;
  weft::job::pin_rank(rank, 2);
  weft::set_annotations_enabled(false);
  weft::Communicator comm(weft::Options{.membership = {{rank, 2, name}}});
  weft::replay::compare_all_ops(comm);
  int status = 0;
  if (rank == 0) wait(&status);
  return status == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
