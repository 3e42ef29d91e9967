#include <doctest/doctest.h>

#include "tests/conformance/ranks.h"

namespace weft::test {
namespace {

// Rank 0 makes the bad call; the barrier shows that the communicator is none the worse.
void expect_refusal(const char* message, const RankBody& call) {
  std::string found;
  const auto outcomes = run_ranks(RankKind::kThread, 2, [&](Communicator& comm) {
    try {
      if (comm.rank() == 0) call(comm);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kInvalidArgument) found = error.what();
    }
    barrier(comm);
  });
  CHECK(failures(outcomes) == "");
  CHECK(doctest::String(found.c_str()) == doctest::Contains(message));
}

TEST_CASE("collectives refuse buffers that do not fit") {
  std::vector<float> floats(8);
  std::vector<int> ints(8);
  const Buffer all(floats);
  expect_refusal("`in` is float32 in host memory, but `out` is int32",
                 [&](Communicator& comm) { all_reduce(comm, floats, ints); });
  expect_refusal("`out` has 3 elements, but needs 4",
                 [&](Communicator& comm) { all_gather(comm, all.slice(0, 2), all.slice(4, 3)); });
  expect_refusal("`in` and `out` overlap",
                 [&](Communicator& comm) { all_reduce(comm, all.slice(0, 4), all.slice(1, 4)); });
  expect_refusal("`out` and `in` overlap",
                 [&](Communicator& comm) { reduce_scatter(comm, all, all.slice(4, 4)); });
  expect_refusal("its address is null", [&](Communicator& comm) {
    all_reduce(comm, Buffer(nullptr, 8, DType::kFloat32), all);
  });
  expect_refusal("no back end for cuda memory", [&](Communicator& comm) {
    const Buffer elsewhere(floats.data(), 8, DType::kFloat32, Device::kCuda);
    all_reduce(comm, elsewhere, elsewhere);
  });
  expect_refusal("`peer` is 2, but the ranks are 0 to 1",
                 [](Communicator& comm) { signal(comm, 2); });
}

TEST_CASE("gather and scatter refuse parts that do not fit") {
  std::vector<float> floats(8);
  const Buffer all(floats);
  const Buffer part = all.slice(0, 2);
  expect_refusal("`out` has 3 elements, but needs 4",
                 [&](Communicator& comm) { gather(comm, part, all.slice(4, 3), 0); });
  expect_refusal("`in` and `out` overlap",
                 [&](Communicator& comm) { scatter(comm, all.slice(0, 4), all.slice(2, 2), 0); });
  expect_refusal("`outs` has 1 entries", [&](Communicator& comm) {
    gather_list(comm, part, {&part, 1}, 0);
  });
  expect_refusal("`root` is 2", [&](Communicator& comm) { scatter(comm, all, part, 2); });
}

TEST_CASE("a reduction that a type lacks is refused") {
  std::array<bool, 2> flags{};
  const std::array<bool, 2> bias{};
  std::array<float, 2> floats{};
  expect_refusal("bool has no reduction 'avg'",
                 [&](Communicator& comm) { all_reduce(comm, flags, flags, ReduceOp::kAvg); });
  expect_refusal("float32 has no reduction 'bor'",
                 [&](Communicator& comm) { all_reduce(comm, floats, floats, ReduceOp::kBitOr); });
  expect_refusal("a bias cannot be added to bool",
                 [&](Communicator& comm) { all_reduce(comm, flags, flags, {.bias = bias}); });
}

TEST_CASE("a subgroup needs distinct members, among them the caller") {
  expect_refusal("rank 0 is listed twice", [](Communicator& comm) {
    comm.subgroup(std::array{0, 0});
  });
  expect_refusal("rank 0 is not among", [](Communicator& comm) { comm.subgroup(std::array{1}); });
  expect_refusal("`members` is 2", [](Communicator& comm) { comm.subgroup(std::array{0, 2}); });
}

TEST_CASE("all_reduce takes its op alone, as the other reductions do") {
  std::vector<int> values = {3, 5};
  const auto outcomes = run_ranks(RankKind::kThread, 2, [&](Communicator& comm) {
    const Buffer own = Buffer(values).slice(comm.rank(), 1);
    all_reduce(comm, own, own, ReduceOp::kProd);
  });
  CHECK(failures(outcomes) == "");
  CHECK((values == std::vector{15, 15}));
}

TEST_CASE("fused ops refuse shapes that do not fit") {
  std::vector<float> a(6);
  std::vector<float> b(6);
  std::vector<float> c(8);
  expect_refusal("`b` has the shape [2, 3], but must be [3, n]", [&](Communicator& comm) {
    all_gather_matmul(comm, Tensor(a, {2, 3}), Tensor(b, {2, 3}), Tensor(c, {4, 2}));
  });
  expect_refusal("`out` has the shape [2, 4], but must be [4, 2]", [&](Communicator& comm) {
    all_gather_matmul(comm, Tensor(a, {2, 3}), Tensor(b, {3, 2}), Tensor(c, {2, 4}));
  });
  expect_refusal("its buffer has 6 elements, not 9", [&](Communicator& comm) {
    all_gather_matmul(comm, Tensor(a, {3, 3}), Tensor(b, {3, 2}), Tensor(c, {6, 2}));
  });
  expect_refusal("`gather_dim` is -1", [&](Communicator& comm) {
    all_gather_matmul(comm, Tensor(a, {2, 3}), Tensor(b, {3, 2}), Tensor(c, {4, 2}),
                      {.gather_dim = -1});
  });
  expect_refusal("is 3, which does not divide among 2 ranks", [&](Communicator& comm) {
    matmul_reduce_scatter(comm, Tensor(a, {3, 2}), Tensor(b, {2, 3}), Tensor(c, {2, 4}));
  });
}

TEST_CASE("a communicator refuses options that make no sense") {
  Options options = options_for(2, 2, unique_job());
  CHECK_THROWS_WITH(Communicator{options}, doctest::Contains("there is no rank 2 among 2"));
  options = options_for(0, 1, unique_job());
  options.backend = "carrier pigeon";
  CHECK_THROWS_WITH(Communicator{options}, doctest::Contains("no back end 'carrier pigeon'"));
}

}  // namespace
}  // namespace weft::test
