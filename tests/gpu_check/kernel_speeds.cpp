// kernel_speeds BYTES times weft's kernels on buffers of about that size. A row has, between tabs:
// the case, its microseconds, those of cudaMemcpy for as much traffic, and the target in percent.

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <functional>
#include <vector>

#include "kernels/cuda/check.h"
#include "kernels/cuda/local.h"

namespace weft::test {
namespace {

using kernels::cuda::check;

constexpr int kStreamingTarget = 85;
constexpr int kAttentionTarget = 70;
constexpr int kMostInputs = 8;

/// Lives until the process ends. Its bytes are small numbers in every float type.
std::byte* filled(std::size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes), "allocate");
  check(cudaMemset(data, 0x3c, bytes), "fill");
  return static_cast<std::byte*>(data);
}

double mean_us(const std::function<void()>& launch) {
  constexpr int kLaunches = 20;
  launch();
  check(cudaDeviceSynchronize(), "warm up");
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kLaunches; ++i) launch();
  check(cudaDeviceSynchronize(), "finish");
  const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
  return took.count() / kLaunches;
}

class Speeds {
 public:
  explicit Speeds(std::size_t bytes) : bytes_(bytes), out_(filled(bytes)) {
    for (int i = 0; i < kMostInputs; ++i) inputs_.push_back(filled(bytes));
    copy_us_ = mean_us([&] {
      check(cudaMemcpyAsync(out_, inputs_[0], bytes, cudaMemcpyDeviceToDevice, nullptr), "copy");
    });
  }

  void reduce(DType dtype, int inputs) const {
    const kernels::Reduction sum{std::span(inputs_).first(inputs), out_, bytes_ / size_of(dtype),
                                 dtype};
    print(fmt::format("reduce, {} inputs of {}", inputs, name_of(dtype)), inputs + 1,
          kStreamingTarget, [&] { kernels::cuda::reduce(sum, nullptr); });
  }

  void copy(std::size_t pieces) const {
    const std::size_t each = bytes_ / pieces;
    std::vector<kernels::cuda::ByteCopy> copies;
    for (std::size_t at = 0; at < bytes_; at += each) {
      copies.push_back({out_ + at, static_cast<const std::byte*>(inputs_[0]) + at, each});
    }
    print(fmt::format("copy, {} pieces", pieces), 2, kStreamingTarget,
          [&] { kernels::cuda::copy_all(copies, nullptr); });
  }

  /// The heads of Llama 3 8B. Keys and values each fill a buffer.
  void attend(std::int64_t tokens) const {
    AttentionProblem problem{.tokens = tokens,
                             .heads = 32,
                             .kv_heads = 8,
                             .head_dim = 128,
                             .keys = inputs_[0],
                             .values = inputs_[1],
                             .dtype = DType::kBFloat16};
    const auto positions = static_cast<std::int64_t>(bytes_ / size_of(problem.dtype)) /
                           (problem.kv_heads * problem.head_dim);
    std::vector<std::int64_t> starts;
    for (std::int64_t token = 0; token <= tokens; ++token)
      starts.push_back(positions * token / tokens);
    const std::size_t bytes = tokens * problem.heads * problem.head_dim * sizeof(float);
    problem.starts = starts.data();
    problem.q = filled(bytes);
    problem.out = reinterpret_cast<float*>(filled(bytes));
    problem.log_sum_exp = reinterpret_cast<float*>(filled(bytes));
    void* const scratch = filled(kernels::cuda::attention_scratch_bytes(problem) + 1);
    print(fmt::format("decode attention, {} x {} positions", tokens, positions / tokens), 2,
          kAttentionTarget, [&] { kernels::cuda::attend(problem, scratch, nullptr); });
  }

 private:
  /// `buffers` counts those read and those written, of which cudaMemcpy has two.
  void print(const std::string& title, int buffers, int target,
             const std::function<void()>& launch) const {
    fmt::print("{}\t{}\t{}\t{}\n", title, mean_us(launch), copy_us_ * buffers / 2, target);
  }

  std::size_t bytes_;
  std::byte* out_;
  std::vector<const void*> inputs_;
  double copy_us_ = 0;
};

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) try {
  constexpr std::size_t kUnit = 16384;
  const std::size_t bytes = argc == 2 ? std::strtoull(argv[1], nullptr, 10) : 0;
  if (bytes == 0 || bytes % kUnit != 0) {
    fmt::print(stderr, "usage: kernel_speeds BYTES, a multiple of {}\n", kUnit);
    return 2;
  }
  const weft::test::Speeds speeds(bytes);
  speeds.reduce(weft::DType::kFloat32, 2);
  speeds.reduce(weft::DType::kBFloat16, 2);
  speeds.reduce(weft::DType::kBFloat16, weft::test::kMostInputs);
  speeds.copy(2);
  speeds.copy(64);
  speeds.attend(1);
  speeds.attend(8);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
