#include <doctest/doctest.h>

#include <future>
#include <thread>

#include "tests/conformance/ranks.h"

namespace weft::test {
namespace {

TEST_CASE("an event holds back another stream, and not the caller") {
  std::promise<void> gate;
  std::vector<int> order;
  Stream first;
  Stream second;
  first.enqueue([&] {
    gate.get_future().wait();
    order.push_back(1);
  });
  second.wait(first.record());
  second.enqueue([&] { order.push_back(2); });
  order.push_back(0);
  gate.set_value();
  second.synchronize();
  CHECK(order == std::vector{0, 1, 2});
}

TEST_CASE("a failed task drops the rest of its stream, and spares earlier events") {
  Stream stream;
  bool ran = false;
  stream.enqueue([] {});
  const Event before = stream.record();
  stream.enqueue([] { throw std::runtime_error("broken"); });
  stream.enqueue([&] { ran = true; });
  CHECK_THROWS_WITH(stream.synchronize(), "broken");
  CHECK_NOTHROW(before.synchronize());
  CHECK_FALSE(ran);
}

TEST_CASE("waiting for a stuck stream ends at its deadline") {
  std::promise<void> gate;
  Stream stream("stuck", std::chrono::milliseconds(20));
  stream.enqueue([&] { gate.get_future().wait(); });
  CHECK_THROWS_WITH(stream.synchronize(), doctest::Contains("stream 'stuck' has finished nothing"));
  gate.set_value();
}

TEST_CASE("a query does not wait, and meets the stream's deadline if it is repeated") {
  std::promise<void> gate;
  Stream stream("stuck", std::chrono::milliseconds(20));
  stream.enqueue([&] { gate.get_future().wait(); });
  const Event done = stream.record();
  CHECK(Event().query());
  CHECK_FALSE(done.query());
  const auto poll = [&done] {
    while (!done.query()) std::this_thread::yield();
  };
  CHECK_THROWS_WITH(poll(), doctest::Contains("stream 'stuck' has finished nothing"));
  gate.set_value();
}

TEST_CASE("a callback learns how the work before it ended, even after a failure") {
  std::array<std::promise<void>, 2> promises;
  Stream stream;
  const auto complete = [&stream](std::promise<void>& promise) {
    stream.on_finish([&promise](const std::exception_ptr& error) {
      error ? promise.set_exception(error) : promise.set_value();
    });
  };
  complete(promises[0]);
  stream.enqueue([] { throw std::runtime_error("broken"); });
  stream.enqueue([] {});
  const Event dropped = stream.record();
  complete(promises[1]);
  CHECK_NOTHROW(promises[0].get_future().get());
  CHECK_THROWS_WITH(promises[1].get_future().get(), "broken");
  CHECK_THROWS_WITH(dropped.query(), "broken");
}

TEST_CASE("calls run in the order of issue, whichever streams they are on") {
  std::array<std::array<int, 2>, 2> results{};
  const auto outcomes = run_ranks(RankKind::kThread, 2, [&](Communicator& comm) {
    std::promise<void> gate;
    Stream held;
    Stream open;
    std::array<int, 1> first = {1};
    std::array<int, 1> second = {10};
    if (comm.rank() == 0) held.enqueue([&] { gate.get_future().wait(); });
    all_reduce(comm, first, first, {}, &held);
    all_reduce(comm, second, second, {}, &open);
    gate.set_value();
    open.synchronize();
    results.at(comm.rank()) = {first[0], second[0]};
  });
  CHECK(failures(outcomes) == "");
  for (const auto& result : results) CHECK(result == std::array{2, 20});
}

TEST_CASE("a call that its stream drops fails the ranks that wait for it") {
  const auto outcomes = run_ranks(RankKind::kThread, 2, [](Communicator& comm) {
    Stream stream;
    if (comm.rank() == 1) stream.enqueue([] { throw std::runtime_error("broken"); });
    barrier(comm, &stream);
    stream.synchronize();
  });
  CHECK(outcomes[0].code == ErrorCode::kPeerFailed);
  CHECK(doctest::String(outcomes[0].message.c_str()) ==
        doctest::Contains("barrier #1 on rank 1 of 2: dropped"));
  CHECK(outcomes[1].message == "broken");
}

TEST_CASE("signals order the use of a symmetric buffer") {
  const auto outcomes = run_ranks(RankKind::kProcess, 3, [](Communicator& comm) {
    const SymmetricBuffer box(comm, 1, DType::kInt32);
    const int next = (comm.rank() + 1) % 3;
    const int previous = (comm.rank() + 2) % 3;
    for (int round = 0; round < 200; ++round) {
      *static_cast<int*>(box.peer(next).data) = round * 3 + comm.rank();
      signal(comm, next, 0);
      wait_signal(comm, previous, 0);
      if (*static_cast<int*>(box.local().data) != round * 3 + previous) {
        throw std::runtime_error("read a stale value");
      }
      signal(comm, previous, 1);
      wait_signal(comm, next, 1);
    }
  });
  CHECK(failures(outcomes) == "");
}

TEST_CASE("an observer gets a call's range from the thread that runs it, until it is removed") {
  static std::vector<std::pair<FinishedRange, std::thread::id>> seen;
  Communicator comm({.membership = Membership{0, 1, "observed"}});
  Stream stream;
  std::vector<float> values(3);
  set_range_observer(
      [](const FinishedRange& range) { seen.emplace_back(range, std::this_thread::get_id()); });
  const auto before = std::chrono::system_clock::now().time_since_epoch();
  all_reduce(comm, values, values, {}, &stream);
  stream.synchronize();
  set_range_observer(nullptr);
  barrier(comm);

  REQUIRE(!seen.empty());
  const auto& [range, thread] = seen.back();
  CHECK(thread != std::this_thread::get_id());
  CHECK(std::string(range.payload.op.data()) == "all_reduce");
  CHECK(range.payload.communicator == comm.id());
  CHECK(range.payload.bytes == 12);
  CHECK(std::chrono::nanoseconds(range.start_ns) >= before);
  CHECK(range.end_ns >= range.start_ns);
}

}  // namespace
}  // namespace weft::test
