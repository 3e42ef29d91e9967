#include "tests/simulator/fixture.h"

namespace weft::test {
namespace {

__global__ void sum_thread_numbers(int* out) {
  __shared__ int of_warp[4];
  int sum = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(out, of_warp[0] + of_warp[1] + of_warp[2] + of_warp[3]);
}

__global__ void meet_other_blocks(int* out) {
  __shared__ int own;
  if (threadIdx.x == 0) {
    own = static_cast<int>(blockIdx.x);
    atomicAdd(out, 1);
    while (atomicAdd(out, 0) < static_cast<int>(gridDim.x)) __nanosleep(100);
  }
  __syncthreads();
  if (threadIdx.x == 1) out[1 + blockIdx.x] = own;
}

__global__ void diverge(int*) {
  if (threadIdx.x == 0) {
    __syncthreads();
  } else {
    __syncwarp();
  }
}

}  // namespace

TEST_CASE_FIXTURE(SimulatedGpu, "shuffles, shared memory and barriers give the right sum") {
  REQUIRE(launch(sum_thread_numbers, 8, 128, stream) == cudaSuccess);
  CHECK(read(1)[0] == 1023 * 1024 / 2);
}

TEST_CASE_FIXTURE(SimulatedGpu, "blocks that wait for each other keep their own shared memory") {
  REQUIRE(launch(meet_other_blocks, 5, 64, stream) == cudaSuccess);
  CHECK(read(6) == std::vector{5, 0, 1, 2, 3, 4});
}

TEST_CASE_FIXTURE(SimulatedGpu, "impossible launch shapes are rejected") {
  CHECK(launch(count_threads, 0, 32, stream) == cudaErrorInvalidConfiguration);
  CHECK(launch(count_threads, 1, 1025, stream) == cudaErrorInvalidConfiguration);
  CHECK(launch(count_threads, dim3(1, 65536), 1, stream) == cudaErrorInvalidConfiguration);
}

TEST_CASE_FIXTURE(SimulatedGpu, "threads stuck at different barriers fail their device for good") {
  REQUIRE(cudaSetDevice(3) == cudaSuccess);
  REQUIRE(launch(diverge, 1, 32, nullptr) == cudaSuccess);
  CHECK(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
  CHECK(launch(count_threads, 1, 1, nullptr) == cudaErrorLaunchFailure);
}

TEST_CASE_FIXTURE(SimulatedGpu, "an observer sees a kernel's name and the call that queued it") {
  static struct : sim::Observer {
    void on_exit(const sim::ApiCall& call) override { calls.push_back(call.correlation_id); }
    void on_activity(const sim::Activity& activity) override { activities.push_back(activity); }
    std::vector<std::uint32_t> calls;
    std::vector<sim::Activity> activities;
  } seen;
  sim::set_observer(&seen);
  launch(sum_thread_numbers, 1, 128, stream);
  cudaStreamSynchronize(stream);
  sim::set_observer(nullptr);
  REQUIRE(seen.calls.size() == 2);
  REQUIRE(seen.activities.size() == 1);
  CHECK(seen.activities[0].correlation_id == seen.calls[0]);
  CHECK(seen.activities[0].name.find("sum_thread_numbers") != std::string::npos);
}

}  // namespace weft::test
