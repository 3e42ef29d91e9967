// What a user would write without weft: NCCL's collective and one cuBLASLt GEMM on one stream, in
// bfloat16, with a process for each GPU. It is timed as `weft bench` times the same op. With one
// rank, a GEMM runs alone.
//
//   plain_nccl RANKS ITERATIONS all_reduce BYTES
//   plain_nccl RANKS ITERATIONS all_gather_matmul|matmul_reduce_scatter M,N,K

#include <cublasLt.h>
#include <fmt/format.h>
#include <nccl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "kernels/cuda/check.h"
#include "kernels/dynamic_library.h"
#include "tests/conformance/ranks.h"
#include "weft/half.h"

namespace weft::test {
namespace {

using kernels::cuda::check;

constexpr int kPlainWarmups = 5;

struct PlainJob {
  int ranks = 0;
  int iterations = 0;
  std::string op;
  std::size_t m = 0;  // For all_reduce, the bytes.
  std::size_t n = 0;
  std::size_t k = 0;
};

template <typename Status>
void require_success(Status status, const char* call) {
  if (status == 0) return;
  throw Error(ErrorCode::kSystem, fmt::format("{} gave {}", call, static_cast<int>(status)));
}

// Each call site looks its function up once, so that the timed loop does not.
#define PLAIN_CALL(library, function, ...)                       \
  do {                                                           \
    static auto* const found = WEFT_SYMBOL(library(), function); \
    require_success(found(__VA_ARGS__), #function);              \
  } while (false)

const kernels::DynamicLibrary& nccl() {
  static const kernels::DynamicLibrary library("libnccl.so.2", "Run `weft doctor`.");
  return library;
}

const kernels::DynamicLibrary& cublas() {
  static const kernels::DynamicLibrary library = kernels::load_cublas_lt(CUBLAS_VER_MAJOR);
  return library;
}

/// Device memory lives until the process ends.
void* device_ones(std::size_t count) {
  const std::vector<BFloat16> ones(count, to_bfloat16(1.0F));
  void* data = nullptr;
  check(cudaMalloc(&data, count * sizeof(BFloat16)), "allocate");
  check(cudaMemcpy(data, ones.data(), count * sizeof(BFloat16), cudaMemcpyHostToDevice), "upload");
  check(cudaDeviceSynchronize(), "upload");
  return data;
}

/// Row-major c = a * b, which is column-major c' = b' * a'.
class PlainGemm {
 public:
  explicit PlainGemm(const PlainJob& job) : workspace_(device_ones(kWorkspaceBytes / 2)) {
    PLAIN_CALL(cublas, cublasLtCreate, &handle_);
    PLAIN_CALL(cublas, cublasLtMatmulDescCreate, &product_, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    PLAIN_CALL(cublas, cublasLtMatrixLayoutCreate, &a_, CUDA_R_16BF, job.k, job.m, job.k);
    PLAIN_CALL(cublas, cublasLtMatrixLayoutCreate, &b_, CUDA_R_16BF, job.n, job.k, job.n);
    PLAIN_CALL(cublas, cublasLtMatrixLayoutCreate, &c_, CUDA_R_16BF, job.n, job.m, job.n);
    cublasLtMatmulPreference_t preference = nullptr;
    PLAIN_CALL(cublas, cublasLtMatmulPreferenceCreate, &preference);
    PLAIN_CALL(cublas, cublasLtMatmulPreferenceSetAttribute, preference,
               CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kWorkspaceBytes, sizeof(kWorkspaceBytes));
    int count = 0;
    PLAIN_CALL(cublas, cublasLtMatmulAlgoGetHeuristic, handle_, product_, b_, a_, c_, c_,
               preference, 1, &best_, &count);
    if (count == 0) throw Error(ErrorCode::kUnavailable, "cuBLASLt has no GEMM for this shape");
  }

  void run(const void* a, const void* b, void* c, cudaStream_t stream) const {
    const float one = 1;
    const float zero = 0;
    PLAIN_CALL(cublas, cublasLtMatmul, handle_, product_, &one, b, b_, a, a_, &zero, c, c_, c, c_,
               &best_.algo, workspace_, kWorkspaceBytes, stream);
  }

 private:
  static constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20U;

  void* workspace_;
  cublasLtHandle_t handle_ = nullptr;
  cublasLtMatmulDesc_t product_ = nullptr;
  cublasLtMatrixLayout_t a_ = nullptr;
  cublasLtMatrixLayout_t b_ = nullptr;
  cublasLtMatrixLayout_t c_ = nullptr;
  cublasLtMatmulHeuristicResult_t best_{};
};

/// weft's host back end only passes NCCL's id round, and lines the ranks up before each timing.
class PlainRank {
 public:
  PlainRank(Communicator& host, const PlainJob& job) : host_(host), job_(job) {
    check(cudaSetDevice(host.rank()), "choose a GPU for each rank");
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "make a stream");
    ncclUniqueId id{};
    if (host.rank() == 0) PLAIN_CALL(nccl, ncclGetUniqueId, &id);
    const Buffer bytes(&id, sizeof(id), DType::kUInt8);
    broadcast(host, bytes, bytes, 0);
    PLAIN_CALL(nccl, ncclCommInitRank, &comm_, host.size(), id, host.rank());
  }

  double time_us() {
    const double us = job_.op == "all_reduce" ? time_all_reduce() : time_with_gemm();
    PLAIN_CALL(nccl, ncclCommDestroy, comm_);
    return us;
  }

 private:
  double time_all_reduce() {
    const std::size_t count = job_.m / sizeof(BFloat16);
    const void* in = device_ones(count);
    void* out = device_ones(count);
    const auto call = [&] {
      PLAIN_CALL(nccl, ncclAllReduce, in, out, count, ncclBfloat16, ncclSum, comm_, stream_);
    };
    mean_us(kPlainWarmups, call);
    std::array us = {mean_us(job_.iterations, call)};
    expect_all(out, count, job_.ranks);
    all_reduce(host_, us, us, {.op = ReduceOp::kAvg});
    return us[0];
  }

  double time_with_gemm() {
    const bool gathers = job_.op == "all_gather_matmul";
    const std::size_t part = job_.m / job_.ranks * (gathers ? job_.k : job_.n);
    const PlainGemm gemm(job_);
    void* a = device_ones(job_.m * job_.k);
    void* b = device_ones(job_.k * job_.n);
    void* c = device_ones(job_.m * job_.n);
    void* shard = device_ones(part);
    const auto call = [&] {
      if (gathers && job_.ranks > 1)
        PLAIN_CALL(nccl, ncclAllGather, shard, a, part, ncclBfloat16, comm_, stream_);
      gemm.run(a, b, c, stream_);
      if (gathers || job_.ranks == 1) return;
      PLAIN_CALL(nccl, ncclReduceScatter, c, shard, part, ncclBfloat16, ncclSum, comm_, stream_);
    };
    mean_us(kPlainWarmups, call);
    std::vector<double> us(job_.iterations);
    for (double& round_us : us) round_us = mean_us(1, call);
    expect_all(gathers || job_.ranks == 1 ? c : shard, gathers ? job_.m * job_.n : part,
               gathers ? job_.k : job_.k * job_.ranks);
    all_reduce(host_, us, us, {.op = ReduceOp::kMax});
    std::sort(us.begin(), us.end());
    return (us[us.size() / 2] + us[(us.size() - 1) / 2]) / 2;
  }

  double mean_us(int calls, const std::function<void()>& call) {
    barrier(host_);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    check(cudaStreamSynchronize(stream_), "finish the calls");
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    return took.count() / calls;
  }

  /// Exact if K is a power of two.
  static void expect_all(const void* data, std::size_t count, std::size_t value) {
    std::vector<BFloat16> found(count);
    check(cudaMemcpy(found.data(), data, count * sizeof(BFloat16), cudaMemcpyDeviceToHost), "read");
    for (const BFloat16 element : found) {
      if (to_float(element) == static_cast<float>(value)) continue;
      throw Error(ErrorCode::kMismatch,
                  fmt::format("found {} in place of {}", to_float(element), value));
    }
  }

  Communicator& host_;
  const PlainJob& job_;
  cudaStream_t stream_ = nullptr;
  ncclComm_t comm_ = nullptr;
};

std::optional<PlainJob> parse_plain_job(int argc, char** argv) {
  if (argc != 5) return std::nullopt;
  PlainJob job{std::atoi(argv[1]), std::atoi(argv[2]), argv[3]};
  const int numbers = std::sscanf(argv[4], "%zu,%zu,%zu", &job.m, &job.n, &job.k);
  if (job.ranks < 1 || job.iterations < 1) return std::nullopt;
  const bool has_gemm = job.op == "all_gather_matmul" || job.op == "matmul_reduce_scatter";
  const bool fits =
      has_gemm ? numbers == 3 && job.m % job.ranks == 0 : job.op == "all_reduce" && numbers == 1;
  return fits ? std::optional(job) : std::nullopt;
}

int run_plain_job(const PlainJob& job) {
  const auto body = [&](Communicator& host) {
    const double us = PlainRank(host, job).time_us();
    if (host.rank() == 0) fmt::print("{{\"time_us\":{}}}\n", us);
    std::fflush(stdout);
  };
  const std::string failed = failures(run_ranks(RankKind::kProcess, job.ranks, body));
  fmt::print(stderr, "{}", failed);
  return failed.empty() ? 0 : 1;
}

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
  if (const auto job = weft::test::parse_plain_job(argc, argv)) return run_plain_job(*job);
  fmt::print(stderr, "usage: plain_nccl RANKS ITERATIONS OP BYTES|M,N,K\n");
  return 2;
}
