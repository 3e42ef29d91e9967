#include <sched.h>

#include <cmath>

#include "core/fused/choice.h"
#include "tests/core/outcomes.h"

namespace weft::test {
namespace {

void fill_with_sevens(const GemmProblem& problem, void* /*stream*/) {
  for (std::int64_t row = 0; row < problem.m; ++row) {
    std::fill_n(static_cast<float*>(problem.c) + row * problem.c_stride, problem.n, 7.0F);
  }
}

TEST_CASE("a caller's GEMM replaces the library's on both paths") {
  const auto outcomes = run_ranks(RankKind::kThread, 3, [](Communicator& comm) {
    for (const FusedPath path : {FusedPath::kFused, FusedPath::kUnfused}) {
      const FusedOptions fusion{path, 2, fill_with_sevens};
      require(gather_once(comm, {5, 2, 4}, fusion).out == std::vector<float>(30, 7), "gather");
      require(scatter_once(comm, {5, 2, 4}, fusion).out == std::vector<float>(10, 21), "scatter");
    }
  });
  CHECK(failures(outcomes) == "");
}

TEST_CASE("a GEMM that throws fails all ranks, and its own gets the exception") {
  for (const auto op : {gather_once, scatter_once}) {
    for (const FusedPath path : {FusedPath::kFused, FusedPath::kUnfused}) {
      const auto outcomes = run_ranks(RankKind::kProcess, 3, [&](Communicator& comm) {
        const auto gemm = [&](const GemmProblem& problem, void* stream) {
          require(comm.rank() != 1, "out of workspace");
          fill_with_sevens(problem, stream);
        };
        op(comm, {4, 4, 4}, {path, 2, gemm});
        barrier(comm);
      });
      CHECK(outcomes[1].message == "out of workspace");
      expect_errors(outcomes, {0, 2}, ErrorCode::kPeerFailed,
                    {"matmul", "#1 on rank 1", "out of workspace"});
    }
  }
}

void expect_choice(int ranks, double link_bytes_per_s, BlockShape block, FusedPath path,
                   const std::string& reason) {
  // All on one core, so that the choice does not depend on this machine.
  cpu_set_t one_core{};
  CPU_SET(sched_getcpu(), &one_core);
  const auto body = [&](Communicator& comm) {
    for (const auto op : {gather_once, scatter_once}) {
      const FusedReport report = op(comm, block, {.gemm = fill_with_sevens}).report;
      require(report.path == path && report.reason.find(reason) != std::string::npos,
              name_of(report.path) + (": " + report.reason));
    }
  };
  CHECK(failures(run_ranks(RankKind::kThread, ranks, body, [&](Options& options) {
          sched_setaffinity(0, sizeof(one_core), &one_core);
          options.paced_link_bytes_per_s = link_bytes_per_s;
        })) == "");
}

TEST_CASE("the library fuses only where there is something to hide, and says why") {
  expect_choice(2, 175e6, {1024, 1024, 1024}, FusedPath::kFused, "predicted to save");
  expect_choice(2, 0, {1024, 1024, 1024}, FusedPath::kUnfused, "would take the GEMM's core");
  expect_choice(2, 175e6, {1, 1024, 1024}, FusedPath::kUnfused, "splitting the GEMM");
  expect_choice(1, 175e6, {1024, 1024, 1024}, FusedPath::kUnfused, "nothing travels");
}

TEST_CASE("the library does not fuse over more ranks than its device can sum") {
  const auto path_for = [](int ranks, bool sums_partials) {
    const core::BlockCosts block{ranks, 1024, 1e9, 1e6, 1e6, sums_partials};
    return core::choose_path({}, block, {1e12, 1e12, 0, 64}, {1e9, 0}).path;
  };
  CHECK((path_for(64, true) == FusedPath::kFused));
  CHECK((path_for(65, true) == FusedPath::kUnfused));
  CHECK((path_for(65, false) == FusedPath::kFused));
}

// Two tokens with four heads of width 2, and a cache of three positions with two heads.
struct DecodeArguments {
  std::vector<float> inputs = std::vector<float>(16, 1);
  std::vector<float> results = std::vector<float>(16);
  std::vector<std::int64_t> lengths = {1, 2};
  ConstTensor q{inputs, {2, 4, 2}};
  ConstTensor cache{ConstBuffer(inputs).slice(0, 12), {3, 2, 2}};
  Tensor out{results, {2, 4, 2}};
  PassQOptions options;
};

void expect_decode_refusal(const char* words, void (*spoil)(DecodeArguments&)) {
  const auto outcomes = run_ranks(RankKind::kThread, 1, [spoil](Communicator& comm) {
    DecodeArguments it;
    spoil(it);
    pass_q_decode(comm, it.q, {it.cache, it.cache, it.lengths}, it.out, it.options);
  });
  expect_errors(outcomes, {0}, ErrorCode::kInvalidArgument, {"pass_q_decode", words});
}

TEST_CASE("pass-Q refuses arguments that do not fit") {
  using It = DecodeArguments;
  expect_decode_refusal("[tokens, heads, head_dim]", [](It& it) { it.q.shape = {2, 8}; });
  expect_decode_refusal("`q` is int32", [](It& it) { it.q.buffer.dtype = DType::kInt32; });
  expect_decode_refusal("divides the 4 heads", [](It& it) { it.cache.shape = {2, 3, 2}; });
  expect_decode_refusal("buffer has 12 elements", [](It& it) { it.cache.shape[0] = 4; });
  expect_decode_refusal("has 1 entries, but needs 2", [](It& it) { it.lengths = {3}; });
  expect_decode_refusal("holds -1", [](It& it) { it.lengths = {-1, 4}; });
  expect_decode_refusal("add up to 2", [](It& it) { it.lengths = {1, 1}; });
  expect_decode_refusal("overlap", [](It& it) { it.out.buffer = it.inputs; });
  expect_decode_refusal("must be finite", [](It& it) { it.options.scale = NAN; });
  expect_decode_refusal("must be [2, 4]", [](It& it) { it.options.log_sum_exp = it.out; });
}

TEST_CASE("a caller's attention replaces the library's, and its parts merge by log-sum-exp") {
  const auto outcomes = run_ranks(RankKind::kThread, 2, [](Communicator& comm) {
    DecodeArguments it;
    it.lengths = {1, 1, 1, 0};
    // Rank 0 answers 4 with a weight of 1, and rank 1 answers 8 with a weight of 3.
    it.options.attention = [rank = comm.rank()](const AttentionProblem& problem, void* /*stream*/) {
      const std::int64_t rows = problem.tokens * problem.heads;
      std::fill_n(problem.out, rows * problem.head_dim, rank == 0 ? 4.0F : 8.0F);
      std::fill_n(problem.log_sum_exp, rows, std::log(rank == 0 ? 1.0F : 3.0F));
    };
    pass_q_decode(comm, it.q, {it.cache, it.cache, it.lengths}, it.out, it.options);
    for (const float result : it.results) require(std::abs(result - 7) < 1e-5, "the merge");
  });
  CHECK(failures(outcomes) == "");
}

// A of [2, 4] by a weight of [3, 4].
struct ScaledArguments {
  std::vector<Float8E4M3> values = std::vector<Float8E4M3>(12);
  std::vector<float> scales = {1};
  std::vector<float> results = std::vector<float>(6);
  ScaledTensor a{{ConstBuffer(values).slice(0, 8), {2, 4}}, scales};
  ScaledTensor weight{{values, {3, 4}}, scales};
  Tensor out{results, {2, 3}};
};

void expect_scaled_refusal(const char* words, void (*spoil)(ScaledArguments&)) {
  const auto outcomes = run_ranks(RankKind::kThread, 1, [spoil](Communicator& comm) {
    ScaledArguments it;
    spoil(it);
    scaled_matmul_reduce_scatter(comm, it.a, it.weight, it.out);
  });
  expect_errors(outcomes, {0}, ErrorCode::kInvalidArgument, {words});
}

TEST_CASE("the scaled ops refuse arguments that do not fit") {
  using It = ScaledArguments;
  expect_scaled_refusal("each of its 2 rows", [](It& it) { it.a.scaling = Scaling::kRow; });
  expect_scaled_refusal("each of its 3 rows", [](It& it) { it.weight.scaling = Scaling::kRow; });
  expect_scaled_refusal("must be [n, 4]", [](It& it) { it.weight.values.shape = {4, 3}; });
  expect_scaled_refusal("8-bit float", [](It& it) { it.a.values.buffer.dtype = DType::kInt8; });
  expect_scaled_refusal("float32 scales", [](It& it) { it.a.scales.dtype = DType::kInt32; });
  expect_scaled_refusal("`out` is int32", [](It& it) { it.out.buffer.dtype = DType::kInt32; });
  expect_scaled_refusal("overlap", [](It& it) { it.a.scales = it.out.buffer.slice(0, 1); });
}

TEST_CASE("8-bit floats are not reduced") {
  const auto outcomes = run_ranks(RankKind::kThread, 2, [](Communicator& comm) {
    std::vector<Float8E4M3> values(4);
    all_reduce(comm, values, values);
  });
  expect_errors(outcomes, {0, 1}, ErrorCode::kInvalidArgument, {"float8_e4m3fn"});
}

}  // namespace
}  // namespace weft::test
