#include "tests/kernels/cuda/on_gpu.h"

#include "tests/support/files.h"
#include "weft/gpu.h"

namespace weft::test {

bool has_gpu() {
  static const RankOutcome survey = run_each(RankKind::kProcess, 1, [](int /*rank*/) {
    const GpuSurvey found = survey_gpus();
    require(!found.gpus.empty(), found.problem);
  })[0];
  REQUIRE(survey.signal == 0);
  if (!survey.message.empty()) report_skip(survey.message);
  return survey.message.empty();
}

void on_gpu(const std::function<void()>& body) {
  if (!has_gpu()) return;
  CHECK(failures(run_each(RankKind::kProcess, 1, [&](int /*rank*/) { body(); })) == "");
}

std::vector<RankOutcome> run_on_cuda(int ranks, const RankBody& body,
                                     const std::function<void(Options&)>& adjust) {
  const auto on_own_gpu = [&](Communicator& comm) {
    cuda_ok(cudaSetDevice(comm.gpu()));
    body(comm);
  };
  return run_ranks(RankKind::kProcess, ranks, on_own_gpu, [&](Options& options) {
    options.backend = "cuda";
    if (adjust) adjust(options);
  });
}

std::shared_ptr<void> allocate_on_gpu(std::size_t bytes) {
  void* memory = nullptr;
  cuda_ok(cudaMalloc(&memory, std::max<std::size_t>(bytes, 1)));
  return {memory, cudaFree};
}

void copy_and_wait(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) cuda_ok(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  cuda_ok(cudaStreamSynchronize(nullptr));
}

conformance::DeviceAccess gpu_access(Communicator& comm) {
  return {Device::kCuda, allocate_on_gpu, copy_and_wait,
          [&comm] { return make_cuda_stream(comm); }};
}

}  // namespace weft::test
