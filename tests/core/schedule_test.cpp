#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/core/checker.h"
#include "tests/core/step_text.h"

namespace weft::core {
namespace {

using Schedule = std::vector<Plan>;

struct Family {
  const char* name;
  Plan (*plan)(const PlanShape& shape);
  Transport transport = Transport::kPeerCopy;
  StreamLayout layout = StreamLayout::kComputeAndTransfer;
  bool accumulates = false;

  // 11 rows make the chunks uneven.
  Schedule at(int ranks, int chunks, std::int64_t rows = 11) const {
    Schedule schedule(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      schedule[rank] = plan({rank, ranks, rows, chunks, transport, layout, accumulates});
    }
    return schedule;
  }
};

constexpr auto kAlternate = StreamLayout::kAlternating;
constexpr std::array<Family, 8> kFamilies = {{
    {"gather", plan_all_gather_matmul},
    {"gather, alternating", plan_all_gather_matmul, Transport::kPeerCopy, kAlternate},
    {"gather, adding up", plan_all_gather_matmul, Transport::kPeerCopy, kAlternate, true},
    {"gather, send/recv", plan_all_gather_matmul, Transport::kSendRecv, kAlternate},
    {"scatter", plan_matmul_reduce_scatter},
    {"scatter, alternating", plan_matmul_reduce_scatter, Transport::kPeerCopy, kAlternate},
    {"scatter, send/recv", plan_matmul_reduce_scatter, Transport::kSendRecv, kAlternate},
    {"pass-Q", plan_pass_q, Transport::kSendRecv},
}};

std::string verdict_on(const Schedule& schedule) {
  const auto flaw = check_schedule(schedule);
  return flaw ? flaw->message : "sound";
}

void expect_flaw(const Schedule& schedule, FlawKind kind, const char* words) {
  const Flaw flaw = check_schedule(schedule).value_or(Flaw{.message = "sound"});
  CHECK(doctest::String(flaw.message.c_str()) == doctest::Contains(words));
  CHECK(flaw.kind == kind);
}

TEST_CASE("every schedule is sound at 1 to 64 ranks") {
  for (const Family& family : kFamilies) {
    const auto prove = [&family](int ranks, int chunks, std::int64_t rows) {
      INFO(fmt::format("{}: {} ranks, {} chunks of {} rows", family.name, ranks, chunks, rows));
      CHECK(verdict_on(family.at(ranks, chunks, rows)) == "sound");
    };
    for (int ranks = 1; ranks <= 64; ++ranks) {
      const int most_chunks = ranks <= 9 ? kMaxChunks : 2;
      for (int chunks = 1; chunks <= most_chunks; ++chunks) prove(ranks, chunks, 11);
    }
    prove(63, 3, 11);
    prove(64, kMaxChunks, 11);
    prove(3, 1, 0);
  }
}

TEST_CASE("a schedule without any one barrier, await or transfer is rejected") {
  for (const Family& family : kFamilies) {
    // Its GEMMs follow every pull, so the join before its last barrier is spare.
    if (family.accumulates) continue;
    for (const int ranks : {2, 3, 5, 6}) {
      for (const int chunks : {1, 2, 3}) {
        const Schedule whole = family.at(ranks, chunks);
        const int rank = chunks % ranks;
        for (int index = 0; index < std::ssize(whole[rank].steps); ++index) {
          const Step& step = whole[rank].steps[index];
          const bool computes = step.action == Action::kCompute || step.action == Action::kReduce;
          if (computes || step.is_for_overlap) continue;
          INFO(fmt::format("{}, {} ranks, {} chunks, without step {} of rank {} ({})", family.name,
                           ranks, chunks, index, rank, describe(step)));
          Schedule schedule = whole;
          schedule[rank].steps.erase(schedule[rank].steps.begin() + index);
          CHECK(verdict_on(schedule) != "sound");
        }
      }
    }
  }
}

// The counts still match, so only the order of the accesses can give this away.
TEST_CASE("a schedule in which either barrier orders nothing has a race") {
  for (const Family& family : kFamilies) {
    for (int weakened = 0; family.transport == Transport::kPeerCopy && weakened < 2; ++weakened) {
      INFO(family.name, ", barrier ", weakened);
      Schedule schedule = family.at(3, 2);
      for (Plan& plan : schedule) {
        int seen = 0;
        for (Step& step : plan.steps) {
          if (step.action == Action::kBarrier && seen++ == weakened) step.action = Action::kAgree;
        }
      }
      expect_flaw(schedule, FlawKind::kRace, "races with");
    }
  }
}

constexpr Rows kGiven{Space::kInput, 0, 4};
constexpr Rows kOffered{Space::kShared, 0, 4};
constexpr Rows kFetched{Space::kIncoming, 0, 4};
constexpr Step kOffer{Action::kCopy, kMainStream, kGiven, kOffered};
constexpr Step kFetch{Action::kPull, kMainStream, kOffered, kFetched, 0};
constexpr Step kMeet{Action::kBarrier};

Step swap_with(int peer, std::int64_t rows = 4) {
  return {Action::kExchange,           kSideStream, {Space::kInput, 0, rows},
          {Space::kIncoming, 0, rows}, peer,        peer};
}

TEST_CASE("a race names both of its steps") {
  CHECK(verdict_on({{{kMeet, kOffer, kMeet}}, {{kMeet, kFetch, kMeet}}}) ==
        "step 1 of call 1 on rank 1 (pull of shared[0, 4) on rank 0 to incoming[0, 4), main "
        "stream) races with step 1 of call 1 on rank 0 (copy of input[0, 4) to shared[0, 4), main "
        "stream).");
}

TEST_CASE("shared rows must have been pulled before their call ends") {
  CHECK(verdict_on({{{kOffer, kMeet, kMeet}}, {{kMeet, kFetch, kMeet}}}) == "sound");
  expect_flaw({{{kOffer, kMeet}}, {{kMeet, kFetch}}}, FlawKind::kRace, "on rank 0");
}

TEST_CASE("a deadlock names a wait and where its peer stands") {
  expect_flaw({{{kMeet}}, {}}, FlawKind::kDeadlock,
              "step 0 of call 1 on rank 0 (barrier, main stream) waits for ever, since its peer "
              "stands at the end of call 1 on rank 1");
  expect_flaw({{{swap_with(1), swap_with(2)}},
               {{swap_with(2), swap_with(0)}},
               {{swap_with(0), swap_with(1)}}},
              FlawKind::kDeadlock, "exchange");
}

TEST_CASE("the checker finds unwritten rows and impossible steps") {
  expect_flaw({{{{Action::kCompute, kMainStream, kFetched, {Space::kOutput, 0, 4}}}}},
              FlawKind::kUnwritten, "compute from incoming[0, 4)");
  expect_flaw({{{kMeet, {Action::kBarrier, kSideStream}}}, {{kMeet, kMeet}}}, FlawKind::kUnordered,
              "may change places");
  expect_flaw({{{swap_with(1, 4)}}, {{swap_with(0, 3)}}}, FlawKind::kMalformed, "differs in size");
  expect_flaw({{{swap_with(1)}}}, FlawKind::kMalformed, "a rank that does not exist");
  expect_flaw({{{{Action::kPush, kMainStream, kGiven, kFetched, 0}}}}, FlawKind::kMalformed,
              "writes private memory");
  expect_flaw({{{{Action::kCopy, kMainStream, kOffered, kGiven}}}}, FlawKind::kMalformed,
              "writes to the input");
}

}  // namespace
}  // namespace weft::core
