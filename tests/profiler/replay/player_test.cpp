#include "profiler/replay/player.h"

#include <doctest/doctest.h>
#include <unistd.h>

#include <future>

#include "profiler/replay/replay.h"
#include "weft/error.h"

namespace weft::replay {
namespace {

constexpr int kTrio = 3;

Plan empty_plan() {
  return {.groups = {{"all", {0, 1, 2}}, {"reversed pair", {2, 0}}},
          .ranks = std::vector<std::vector<PlannedCall>>(kTrio)};
}

// `ahead` is how many calls later the rank waits for it.
PlannedCall& add_call(Plan& plan, int rank, const Signature& signature, std::uint32_t ahead = 1) {
  std::vector<PlannedCall>& calls = plan.ranks[rank];
  plan.signatures.push_back(signature);
  calls.push_back({.signature = static_cast<std::uint32_t>(plan.signatures.size() - 1),
                   .wait_before = static_cast<std::uint32_t>(calls.size() + ahead),
                   .is_async = ahead > 1});
  return calls.back();
}

// Rank i sends i * (j + 1) hundreds to rank j, so rank 0 sends nothing.
Signature uneven(Op op, std::int64_t rank) {
  Signature signature{.op = op, .dtype = DType::kBFloat16};
  for (std::int64_t peer = 0; peer < kTrio; ++peer) {
    signature.in_elems += signature.in_parts.emplace_back(100 * rank * (peer + 1));
    signature.out_elems += signature.out_parts.emplace_back(100 * peer * (rank + 1));
  }
  return signature;
}

std::vector<Signature> collectives_of(int rank) {
  constexpr DType kType = DType::kFloat32;
  return {{Op::kAllReduce, DType::kInt8, ReduceOp::kMax, 0, -1, 1001, 1001},
          {Op::kAllReduceCoalesced, kType, ReduceOp::kAvg, 0, -1, 70, 70, {7, 0, 63}, {7, 0, 63}},
          {Op::kAllGather, DType::kInt64, ReduceOp::kSum, 0, -1, 50, 150},
          {Op::kReduceScatter, kType, ReduceOp::kProd, 0, -1, 150, 50},
          uneven(Op::kAllToAll, rank),
          uneven(Op::kAllToAllSingle, rank),
          {Op::kBroadcast, kType, ReduceOp::kSum, 0, 2, 33, 33},
          {Op::kReduce, DType::kFloat64, ReduceOp::kSum, 0, 1, 33, 33}};
}

// Too large for any back end to buffer.
void add_ring(Plan& plan, int rank) {
  constexpr std::int64_t kCount = 1 << 20;
  add_call(plan, rank, {Op::kSend, DType::kInt32, {}, 0, (rank + 1) % kTrio, kCount, 0}, 3)
      .joins_next = true;
  add_call(plan, rank, {Op::kRecv, DType::kInt32, {}, 0, (rank + 2) % kTrio, 0, kCount}, 2);
}

// Rank 2 fills and checks with `odd_seed`, and the others with 0.
std::vector<Mistakes> check_on_threads(const Plan& plan, std::uint64_t odd_seed = 0) {
  static int jobs = 0;
  const std::string job = "player-test-" + std::to_string(getpid()) + "-" + std::to_string(++jobs);
  const auto run_rank = [&](int rank) {
    Communicator world(
        Options{.timeout = std::chrono::seconds(60), .membership = {{rank, 3, job}}});
    const RankPlan own = unpack_rank_plan(pack_rank_plan(plan, rank));
    Player player(world, own, false);
    player.play();
    return player.check(rank == 2 ? odd_seed : 0);
  };
  auto second = std::async(std::launch::async, run_rank, 1);
  auto third = std::async(std::launch::async, run_rank, 2);
  return {run_rank(0), second.get(), third.get()};
}

TEST_CASE("every op gives the right result, blocking or in flight beside other groups' calls") {
  for (const std::uint32_t ahead : {1, 4}) {
    CAPTURE(ahead);
    Plan plan = empty_plan();
    for (int rank = 0; rank < kTrio; ++rank) {
      for (const Signature& signature : collectives_of(rank)) {
        add_call(plan, rank, signature, ahead);
        if (rank != 1) add_call(plan, rank, {Op::kAllGather, DType::kFloat16, {}, 1, -1, 40, 80});
      }
      add_ring(plan, rank);
      add_call(plan, rank, {.op = Op::kBarrier});
    }
    for (const Mistakes& mistakes : check_on_threads(plan)) CHECK(mistakes.elements == 0);
  }
}

TEST_CASE("the check of every op fails when a rank sends other data, and names the call") {
  const std::size_t collectives = collectives_of(0).size();
  for (std::size_t kind = 0; kind <= collectives; ++kind) {
    CAPTURE(kind);
    Plan plan = empty_plan();
    for (int rank = 0; rank < kTrio; ++rank) {
      add_call(plan, rank, {.op = Op::kBarrier});
      if (kind == collectives) {
        add_ring(plan, rank);
      } else {
        add_call(plan, rank, collectives_of(rank)[kind], kind % 2 == 0 ? 1 : 2);
      }
      add_call(plan, rank, {.op = Op::kBarrier});
    }
    // Rank 1 is the root of the reduce, and rank 0 hears from rank 2 in the ring.
    const Mistakes found = check_on_threads(plan, 77).at(kind == collectives ? 0 : 1);
    CHECK(found.elements > 10);
    CHECK(found.first_call == (kind == collectives ? 2 : 1));
  }
}

std::size_t arena_for(std::uint32_t calls, std::uint32_t ahead) {
  Plan plan = empty_plan();
  for (std::uint32_t index = 0; index < calls; ++index) {
    add_call(plan, 0, {Op::kAllReduce, DType::kFloat32, {}, 0, -1, 1024, 1024},
             std::min(ahead, calls - index));
  }
  return make_schedule(plan.signatures, plan.ranks[0], {}).arena_bytes;
}

TEST_CASE("buffers follow the calls in flight, not the length of the trace") {
  CHECK(arena_for(1000, 1) == 4096);
  CHECK(arena_for(1000, 3) == 3 * 4096);
  CHECK(arena_for(1000, 1000) == kMostInFlight * 4096);
}

TEST_CASE("a gap lies between an asynchronous call and its wait") {
  Plan plan = empty_plan();
  add_call(plan, 0, {.op = Op::kBarrier}).is_async = true;
  add_call(plan, 0, {.op = Op::kBarrier}).gap_ns = 1000;
  const auto kinds = [&](bool gaps) {
    std::vector<Action::Kind> found;
    for (const Action& action : make_schedule(plan.signatures, plan.ranks[0], {gaps}).actions) {
      found.push_back(action.kind);
    }
    return found;
  };
  using Kind = Action::Kind;
  CHECK(kinds(true) == std::vector{Kind::kQueue, Kind::kGap, Kind::kWait, Kind::kCall});
  CHECK(kinds(false) == std::vector{Kind::kCall, Kind::kCall});
}

TEST_CASE("a plan that cannot fit is refused") {
  Plan plan = empty_plan();
  add_call(plan, 0, {Op::kAllReduce, DType::kUInt8, {}, 0, -1, 1024, 1024});
  CHECK_NOTHROW(check_fits_in_memory(plan, {}, true));
  add_call(plan, 1, {Op::kAllReduce, DType::kUInt8, {}, 0, -1, 1LL << 46, 1LL << 46});
  CHECK_THROWS_WITH(check_fits_in_memory(plan, {}, true), doctest::Contains("need 65536.00 GiB"));
}

TEST_CASE("percentiles are right to 1%") {
  Latencies latencies;
  for (std::int64_t us = 1; us <= 200; ++us) latencies.add(Latencies::bin_of(us * 1000));
  for (const int percent : {1, 50, 90, 99}) {
    CHECK(latencies.percentile_us(percent) == doctest::Approx(2 * percent).epsilon(0.01));
  }
}

TEST_CASE("a rank is handed the arguments of its own calls only") {
  Plan plan = empty_plan();
  for (int rank = 0; rank < kTrio; ++rank) add_call(plan, rank, uneven(Op::kAllToAll, rank));
  const RankPlan own = unpack_rank_plan(pack_rank_plan(plan, 2));
  CHECK(own.signatures == std::vector{uneven(Op::kAllToAll, 2)});
  CHECK(own.calls.at(0).signature == 0);
}

TEST_CASE("a rank's plan that is cut short is an error") {
  const std::string bytes = pack_rank_plan(empty_plan(), 0);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(unpack_rank_plan(bytes.substr(0, size)), Error);
  }
}

}  // namespace
}  // namespace weft::replay
