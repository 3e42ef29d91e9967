#include <cublasLt.h>
#include <cuda.h>

#include "tests/simulator/fixture.h"

namespace weft::test {

TEST_CASE_FIXTURE(SimulatedGpu, "bad copies, fills and frees are rejected") {
  int host[2] = {};
  CHECK(cudaMemcpy(memory, host, 4, cudaMemcpyDeviceToDevice) == cudaErrorInvalidValue);
  CHECK(cudaMemcpy(memory + kCount - 1, host, 8, cudaMemcpyDefault) == cudaErrorInvalidValue);
  CHECK(cudaMemcpy2DAsync(memory, 4, host, 8, 8, 1, cudaMemcpyDefault, stream) ==
        cudaErrorInvalidPitchValue);
  CHECK(cudaMemcpyPeerAsync(memory, 1, memory + 1, 0, 4, stream) == cudaErrorInvalidValue);
  CHECK(cudaMemset(host, 0, 4) == cudaErrorInvalidValue);
  CHECK(cudaFree(memory + 1) == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE_FIXTURE(SimulatedGpu, "a 2D copy follows both pitches") {
  const int host[] = {1, 2, 3, 4, 5, 6};
  CHECK(cudaMemcpy2DAsync(memory, 16, host, 12, 8, 2, cudaMemcpyDefault, stream) == cudaSuccess);
  CHECK(read(7) == std::vector{1, 2, 0, 0, 4, 5, 0});
}

TEST_CASE_FIXTURE(SimulatedGpu, "an IPC handle names a whole block, and not for its own process") {
  cudaIpcMemHandle_t handle;
  void* opened = nullptr;
  CHECK(cudaIpcGetMemHandle(&handle, memory + 64) == cudaErrorInvalidValue);
  REQUIRE(cudaIpcGetMemHandle(&handle, memory) == cudaSuccess);
  CHECK(cudaIpcOpenMemHandle(&opened, handle, cudaIpcMemLazyEnablePeerAccess) ==
        cudaErrorDeviceUninitialized);
}

TEST_CASE_FIXTURE(SimulatedGpu, "streams, events and memory belong to their device") {
  CHECK(cudaSetDevice(sim::device_count()) == cudaErrorInvalidDevice);
  REQUIRE(cudaSetDevice(1) == cudaSuccess);
  CHECK(launch(count_threads, 1, 1, stream) == cudaErrorInvalidResourceHandle);
  CHECK(cudaEventRecord(event, nullptr) == cudaErrorInvalidResourceHandle);
  CHECK_FALSE(sim::is_accessible(1, memory));
  CHECK(cudaDeviceEnablePeerAccess(0, 0) == cudaSuccess);
  CHECK(cudaDeviceEnablePeerAccess(0, 0) == cudaErrorPeerAccessAlreadyEnabled);
  CHECK(sim::is_accessible(1, memory));
}

TEST_CASE_FIXTURE(SimulatedGpu, "a stream waits for a value, and another for its event") {
  decltype(&cuStreamWaitValue32) wait = nullptr;
  REQUIRE(cudaGetDriverEntryPointByVersion("cuStreamWaitValue32", reinterpret_cast<void**>(&wait),
                                           12000, cudaEnableDefault) == cudaSuccess);
  std::uint32_t* flag = nullptr;
  REQUIRE(cudaMallocHost(&flag, 4) == cudaSuccess);
  *flag = 0xffffffff;  // Counts as less than 1.
  CHECK(wait(side, reinterpret_cast<CUdeviceptr>(&wait), 1, 0) == CUDA_ERROR_INVALID_VALUE);
  CHECK(wait(side, reinterpret_cast<CUdeviceptr>(flag), 1, 0) == CUDA_SUCCESS);
  launch(count_threads, 1, 5, side);
  cudaEventRecord(event, side);
  CHECK(read(1)[0] == 0);
  cudaStreamWaitEvent(stream, event);
  CHECK(cudaEventQuery(event) == cudaErrorNotReady);
  CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
  std::atomic_ref(*flag).store(2);
  CHECK(read(1)[0] == 5);
  CHECK(cudaFreeHost(flag) == cudaSuccess);
}

TEST_CASE_FIXTURE(SimulatedGpu, "a capture runs only when its graph is launched, if it is sound") {
  cudaGraph_t graph = nullptr;
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  launch(count_threads, 1, 1, stream);
  cudaEventRecord(event, stream);
  cudaStreamWaitEvent(side, event);
  launch(count_threads, 1, 10, side);
  SUBCASE("joined") {
    cudaEventRecord(event, side);
    cudaStreamWaitEvent(stream, event);
    REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    cudaGraphExec_t executable = nullptr;
    REQUIRE(cudaGraphInstantiate(&executable, graph) == cudaSuccess);
    cudaGraphDestroy(graph);
    for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, stream);
    CHECK(read(1)[0] == 33);
    cudaGraphExecDestroy(executable);
  }
  SUBCASE("unjoined") {
    CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureUnjoined);
  }
  SUBCASE("synchronised") {
    CHECK(cudaStreamSynchronize(side) == cudaErrorStreamCaptureUnsupported);
    CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
  }
  SUBCASE("allocating") {
    void* more = nullptr;
    CHECK(cudaMalloc(&more, 4) == cudaErrorStreamCaptureUnsupported);
    CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
  }
}

TEST_CASE_FIXTURE(SimulatedGpu, "matmul is column-major, and checks shapes and pointers") {
  // [1 3; 2 4] x [5; 6] = [23; 34].
  const float host[] = {1, 2, 3, 4, 5, 6};
  auto* data = reinterpret_cast<float*>(memory);
  cudaMemcpyAsync(data + 2, host, sizeof host, cudaMemcpyDefault, stream);
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatrixLayout_t square = nullptr;
  cublasLtMatrixLayout_t column = nullptr;
  cublasLtCreate(&handle);
  cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  cublasLtMatrixLayoutCreate(&square, CUDA_R_32F, 2, 2, 2);
  cublasLtMatrixLayoutCreate(&column, CUDA_R_32F, 2, 1, 2);
  const auto multiply = [&](const float* a, cublasLtMatrixLayout_t a_layout) {
    const float one = 1;
    const float zero = 0;
    return cublasLtMatmul(handle, operation, &one, a, a_layout, data + 6, column, &zero, data,
                          column, data, column, nullptr, nullptr, 0, stream);
  };
  CHECK(multiply(host, square) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(multiply(data + 2, column) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(multiply(data + 2, square) == CUBLAS_STATUS_SUCCESS);
  CHECK(read<float>(2) == std::vector<float>{23, 34});
  cublasLtMatrixLayoutDestroy(column);
  cublasLtMatrixLayoutDestroy(square);
  cublasLtMatmulDescDestroy(operation);
  cublasLtDestroy(handle);
}

}  // namespace weft::test
