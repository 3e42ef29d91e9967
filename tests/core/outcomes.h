#pragma once

#include <doctest/doctest.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "tests/conformance/ranks.h"

/// What the tests of failures and of fused ops share.
namespace weft::test {

/// For the body of a rank, where the test framework's own checks would be lost.
inline void require(bool condition, const std::string& otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

/// Each of `ranks` failed with `code`, in one line that has all the `words`.
inline void expect_errors(const std::vector<RankOutcome>& outcomes,
                          std::initializer_list<int> ranks, ErrorCode code,
                          std::initializer_list<const char*> words) {
  for (const int rank : ranks) {
    const std::string& message = outcomes[rank].message;
    INFO("rank ", rank, ": ", message);
    CHECK((outcomes[rank].code == code));
    CHECK(message.find('\n') == std::string::npos);
    for (const char* word : words) {
      CHECK(doctest::String(message.c_str()) == doctest::Contains(word));
    }
  }
}

/// Holds one process back, alive, until another has done something.
class Gate {
 public:
  Gate() = default;
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { close(file_); }

  void pass() const {
    pollfd opened{file_, POLLIN, 0};
    require(poll(&opened, 1, 300'000) == 1, "the gate never opened");
  }

  /// Even if `work` throws.
  void open_after(const std::function<void()>& work) const {
    try {
      work();
    } catch (...) {
      eventfd_write(file_, 1);
      throw;
    }
    eventfd_write(file_, 1);
  }

 private:
  int file_ = eventfd(0, EFD_CLOEXEC);
};

/// One rank's block is `rows` x `n`.
struct BlockShape {
  std::int64_t rows = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
};

struct FusedResult {
  FusedReport report;
  std::vector<float> out;
};

/// Both multiply matrices of ones.
inline FusedResult gather_once(Communicator& comm, BlockShape block, const FusedOptions& fusion) {
  const std::int64_t m = block.rows * comm.size();
  const std::vector<float> a(block.rows * block.k, 1);
  const std::vector<float> b(block.k * block.n, 1);
  std::vector<float> out(m * block.n);
  const FusedReport report = all_gather_matmul(comm, ConstTensor(a, {block.rows, block.k}),
                                               ConstTensor(b, {block.k, block.n}),
                                               Tensor(out, {m, block.n}), {.fusion = fusion});
  return {report, std::move(out)};
}

inline FusedResult scatter_once(Communicator& comm, BlockShape block, const FusedOptions& fusion) {
  const std::int64_t m = block.rows * comm.size();
  const std::vector<float> a(m * block.k, 1);
  const std::vector<float> b(block.k * block.n, 1);
  std::vector<float> out(block.rows * block.n);
  const FusedReport report =
      matmul_reduce_scatter(comm, {a, {m, block.k}}, {b, {block.k, block.n}},
                            {out, {block.rows, block.n}}, {.fusion = fusion});
  return {report, std::move(out)};
}

}  // namespace weft::test
