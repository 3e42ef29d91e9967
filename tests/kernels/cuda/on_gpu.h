#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "kernels/cuda/check.h"
#include "tests/conformance/rig.h"
#include "tests/core/outcomes.h"

/// These tests run on the stand-in and on real GPUs. CUDA does not survive a fork, so only child
/// processes call it.
namespace weft::test {

/// Says so if there is none.
bool has_gpu();

/// Runs `body` in a child process, and checks that it throws nothing.
void on_gpu(const std::function<void()>& body);

/// Ranks as processes on the back end cuda, each with its GPU current.
std::vector<RankOutcome> run_on_cuda(int ranks, const RankBody& body,
                                     const std::function<void(Options&)>& adjust = {});

conformance::DeviceAccess gpu_access(Communicator& comm);

inline void cuda_ok(cudaError_t status) { kernels::cuda::check(status, "serve a test"); }

std::shared_ptr<void> allocate_on_gpu(std::size_t bytes);
void copy_and_wait(void* to, const void* from, std::size_t bytes);

template <typename T>
class OnGpu {
 public:
  explicit OnGpu(const std::vector<T>& values)
      : count_(values.size()), memory_(allocate_on_gpu(count_ * sizeof(T))) {
    write(values);
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  Buffer buffer() const { return {data(), count_, dtype_of(T{}), Device::kCuda}; }
  void write(const std::vector<T>& values) const {
    copy_and_wait(data(), values.data(), count_ * sizeof(T));
  }
  /// After the work of the default stream.
  std::vector<T> read() const {
    std::vector<T> values(count_);
    copy_and_wait(values.data(), data(), count_ * sizeof(T));
    return values;
  }

 private:
  std::size_t count_;
  std::shared_ptr<void> memory_;
};

}  // namespace weft::test
