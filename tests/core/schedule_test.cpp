#include <doctest/doctest.h>
#include <fmt/format.h>

#include "core/schedule/checker.h"
#include "core/schedule/plan_builder.h"
#include "core/schedule/step_text.h"

namespace weft::core {
namespace {

using Schedule = std::vector<Plan>;

struct Family {
  const char* name;
  Plan (*plan)(const PlanShape& shape);
  Transport transport = Transport::kPull;
  StreamLayout layout = StreamLayout::kComputeAndTransfer;

  // 11 rows make the chunks uneven.
  Schedule at(int ranks, int chunks, std::int64_t rows = 11) const {
    Schedule schedule(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      schedule[rank] = plan({rank, ranks, rows, chunks, transport, layout});
    }
    return schedule;
  }
};

constexpr auto kAlternate = StreamLayout::kAlternating;
constexpr std::array<Family, 7> kFamilies = {{
    {"gather", plan_all_gather_matmul},
    {"gather, alternating", plan_all_gather_matmul, Transport::kPull, kAlternate},
    {"gather, send/recv", plan_all_gather_matmul, Transport::kSendRecv, kAlternate},
    {"scatter", plan_matmul_reduce_scatter},
    {"scatter, alternating", plan_matmul_reduce_scatter, Transport::kPull, kAlternate},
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

// Calls `judge` with each of the `actions` of one rank, in small schedules of every family.
void for_each_step(std::initializer_list<Action> actions,
                   const std::function<void(Schedule copy, int rank, int index)>& judge) {
  for (const Family& family : kFamilies) {
    for (const int ranks : {2, 3, 5, 6}) {
      // In some rings, this family's next signals happen to lead back to the rank that waits, which
      // makes a wait spare. With up to 3 chunks, that takes a ring other than 2 or a multiple of 6.
      if (std::string_view(family.name) == "scatter, alternating" && ranks % 2 == 1) continue;
      for (const int chunks : {1, 2, 3}) {
        const Schedule schedule = family.at(ranks, chunks);
        const int rank = chunks % ranks;
        for (int index = 0; index < std::ssize(schedule[rank].steps); ++index) {
          const Step& step = schedule[rank].steps[index];
          if (std::find(actions.begin(), actions.end(), step.action) == actions.end()) continue;
          INFO(fmt::format("{}, {} ranks, {} chunks, without step {} of rank {} ({})", family.name,
                           ranks, chunks, index, rank, describe(step)));
          judge(schedule, rank, index);
        }
      }
    }
  }
}

void erase_step(Plan& plan, int index) { plan.steps.erase(plan.steps.begin() + index); }

TEST_CASE("a schedule without any one wait, await or signal is rejected") {
  for_each_step({Action::kAgree, Action::kCopy, Action::kExchange, Action::kSignal, Action::kWait,
                 Action::kRecord, Action::kAwait},
                [](Schedule schedule, int rank, int index) {
                  erase_step(schedule[rank], index);
                  CHECK(verdict_on(schedule) != "sound");
                });
}

// The counts still match, so only the order of the accesses can give this away.
TEST_CASE("a schedule without a wait and its signal has a race") {
  for_each_step({Action::kWait}, [](Schedule schedule, int rank, int index) {
    const Step wait = schedule[rank].steps[index];
    erase_step(schedule[rank], index);
    const auto erased = std::erase_if(schedule[wait.peer].steps, [&](const Step& step) {
      return step.action == Action::kSignal && step.peer == rank && step.channel == wait.channel;
    });
    CHECK(erased == 1);
    expect_flaw(schedule, FlawKind::kRace, "races with");
  });
}

void add_barrier(PlanBuilder& plan, int ranks, int stream, int channel) {
  for (const Action action : {Action::kSignal, Action::kWait}) {
    for (int distance = 1; distance < ranks; ++distance) {
      plan.add({.action = action,
                .stream = stream,
                .peer = plan.neighbour(distance),
                .channel = channel});
    }
  }
}

// PyTorch's matmul + reduce-scatter. In 2024 it had one barrier in each step; today, two.
Plan plan_like_pytorch(const PlanShape& shape, bool of_2024) {
  PlanBuilder plan(shape);
  const auto multiply = [&](int stream, int owner, Rows to) {
    plan.add({.stream = stream, .from = plan.block(Space::kInput, owner), .to = to});
  };
  const Rows own = plan.block(Space::kIncoming, shape.rank);
  if (of_2024) {
    multiply(kMainStream, shape.rank, own);
  } else {
    add_barrier(plan, shape.ranks, kMainStream, 0);
    plan.order(kMainStream, kSideStream);
  }
  for (int step = 1; step < shape.ranks; ++step) {
    const int stream = step % 2 == 1 ? kSideStream : kMainStream;
    const Rows slot = plan.block(Space::kShared, (step - 1) % 2);
    const int source = plan.neighbour(-step);
    multiply(stream, plan.neighbour(step), slot);
    add_barrier(plan, shape.ranks, stream, step % 2);
    plan.add({Action::kPull, stream, slot, plan.block(Space::kIncoming, source), source});
    if (!of_2024) add_barrier(plan, shape.ranks, stream, step % 2);
  }
  if (!of_2024) multiply(kMainStream, shape.rank, own);
  plan.order(kSideStream, kMainStream);
  add_barrier(plan, shape.ranks, kMainStream, 0);
  plan.add({.action = Action::kReduce,
            .from = {Space::kIncoming, 0, shape.ranks * shape.block_rows},
            .to = plan.block(Space::kOutput, 0)});
  return plan.finish();
}

TEST_CASE("PyTorch's reduce-scatter of 2024 is rejected from 4 ranks on, and today's passes") {
  const Family old{"2024", [](const PlanShape& shape) { return plan_like_pytorch(shape, true); }};
  const Family now{"now", [](const PlanShape& shape) { return plan_like_pytorch(shape, false); }};
  for (int ranks = 1; ranks <= 8; ++ranks) {
    CAPTURE(ranks);
    CHECK(verdict_on(now.at(ranks, 1)) == "sound");
    if (ranks < 4) {
      CHECK(verdict_on(old.at(ranks, 1)) == "sound");
      continue;
    }
    expect_flaw(old.at(ranks, 1), FlawKind::kRace, "(pull of shared[");
    expect_flaw(old.at(ranks, 1), FlawKind::kRace, "(compute from input[");
  }
}

constexpr Rows kGiven{Space::kInput, 0, 4};
constexpr Rows kOffered{Space::kShared, 0, 4};
constexpr Rows kFetched{Space::kIncoming, 0, 4};
constexpr Step kOffer{Action::kCopy, kMainStream, kGiven, kOffered};
constexpr Step kFetch{Action::kPull, kMainStream, kOffered, kFetched, 0};

Step signal_to(int peer, int stream = kMainStream) {
  return {.action = Action::kSignal, .stream = stream, .peer = peer};
}
Step wait_for(int peer) { return {.action = Action::kWait, .peer = peer}; }
Step swap_with(int peer, std::int64_t rows = 4) {
  return {Action::kExchange,           kSideStream, {Space::kInput, 0, rows},
          {Space::kIncoming, 0, rows}, peer,        peer};
}

TEST_CASE("a race names both of its steps") {
  CHECK(
      verdict_on({{{signal_to(1), kOffer, wait_for(1)}}, {{wait_for(0), kFetch, signal_to(0)}}}) ==
      "step 1 of call 1 on rank 0 (copy of input[0, 4) to shared[0, 4), main stream) races with "
      "step 1 of call 1 on rank 1 (pull of shared[0, 4) on rank 0 to incoming[0, 4), main "
      "stream).");
}

TEST_CASE("shared rows must have been pulled before their call ends") {
  CHECK(verdict_on({{{kOffer, signal_to(1), wait_for(1)}},
                    {{wait_for(0), kFetch, signal_to(0)}}}) == "sound");
  expect_flaw({{{kOffer, signal_to(1)}}, {{wait_for(0), kFetch}}}, FlawKind::kRace, "on rank 0");
}

TEST_CASE("a deadlock names a wait and where its peer stands") {
  expect_flaw({{{wait_for(1), signal_to(1)}}, {{wait_for(0), signal_to(0)}}}, FlawKind::kDeadlock,
              "step 0 of call 1 on rank 0 (wait for rank 1 on channel 0, main stream) waits for "
              "ever, since its peer stands at step 0 of call 1 on rank 1");
  expect_flaw({{{swap_with(1), swap_with(2)}},
               {{swap_with(2), swap_with(0)}},
               {{swap_with(0), swap_with(1)}}},
              FlawKind::kDeadlock, "exchange");
}

TEST_CASE("the checker finds unwritten rows, stray signals and impossible steps") {
  expect_flaw({{{{Action::kCompute, kMainStream, kFetched, {Space::kOutput, 0, 4}}}}},
              FlawKind::kUnwritten, "compute from incoming[0, 4)");
  expect_flaw({{{signal_to(1)}}, {}}, FlawKind::kLeftOver, "signal to rank 1");
  expect_flaw({{{signal_to(1), signal_to(1)}}, {{wait_for(0)}}}, FlawKind::kLeftOver, "of call 2");
  expect_flaw({{{signal_to(1), signal_to(1, kSideStream)}}, {{wait_for(0), wait_for(0)}}},
              FlawKind::kUnordered, "may change places");
  expect_flaw({{{swap_with(1, 4)}}, {{swap_with(0, 3)}}}, FlawKind::kMalformed, "differs in size");
  expect_flaw({{{signal_to(1)}}}, FlawKind::kMalformed, "a rank that does not exist");
  expect_flaw({{{{Action::kCopy, kMainStream, kOffered, kGiven}}}}, FlawKind::kMalformed,
              "writes to the input");
}

}  // namespace
}  // namespace weft::core
