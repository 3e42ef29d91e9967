#include <nccl.h>

#include "tests/core/outcomes.h"

namespace weft::test {
namespace {

void settle(ncclComm_t comm) {
  for (ncclResult_t state = ncclInProgress; state == ncclInProgress;)
    ncclCommGetAsyncError(comm, &state);
}

TEST_CASE("the NCCL stand-in refuses what breaks NCCL's rules") {
  const auto body = [](int /*rank*/) {
    ncclUniqueId id;
    ncclComm_t comm = nullptr;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    void* data = nullptr;
    cudaMalloc(&data, 1024);
    const auto reduce = [&](std::size_t count, std::size_t offset = 0) {
      return ncclAllReduce(data, static_cast<char*>(data) + offset, count, ncclInt8, ncclSum, comm,
                           nullptr);
    };
    ncclGetUniqueId(&id);
    require(ncclCommInitRankConfig(&comm, 1, id, 0, &config) == ncclInProgress, "init blocked");
    require(reduce(8) == ncclInvalidArgument, "a call during init");
    settle(comm);
    require(reduce(1U << 24U) == ncclInvalidArgument, "a count beyond the buffer");
    require(reduce(8, 4) == ncclInvalidArgument, "a partial overlap");
    require(ncclGroupEnd() == ncclInvalidUsage, "the end of no group");
    require(ncclSend(data, 8, ncclInt8, 0, comm, nullptr) == ncclInvalidUsage, "a lone self-send");
    require(reduce(8) == ncclInProgress, "a good call");
    require(reduce(8) == ncclInvalidArgument, "a call during another");
    require(ncclCommDestroy(comm) == ncclInvalidArgument, "destruction during a call");
    ncclCommAbort(comm);
  };
  CHECK(failures(run_each(RankKind::kProcess, 1, body)) == "");
}

}  // namespace
}  // namespace weft::test
