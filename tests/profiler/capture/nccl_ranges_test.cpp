#include <doctest/doctest.h>
#include <nvtx3/nvToolsExtPayload.h>

#include <thread>

#include "tests/profiler/capture/captured.h"

namespace weft::test {
namespace {

struct NcclReduce {
  std::uint64_t communicator = 0xabc;
  std::size_t bytes = 4096;
  int root = 3;
  int op = 2;
};

struct NcclInit {
  std::uint64_t communicator = 0xabc;
  int ranks = 8;
  int rank = 5;
  int device = 1;
};

template <typename Fields>
nvtxPayloadData_t nccl_payload(int schema, const Fields& fields) {
  return {(std::uint64_t{1} << 24) + schema, sizeof(fields), &fields};
}

nvtxEventAttributes_t nccl_call(const char* name, const nvtxPayloadData_t* data = nullptr) {
  nvtxEventAttributes_t attributes{.messageType = NVTX_MESSAGE_TYPE_ASCII};
  attributes.message.ascii = name;
  if (data != nullptr) {
    attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
    attributes.payload.ullValue = reinterpret_cast<std::uintptr_t>(data);
  }
  return attributes;
}

TEST_CASE("NCCL's payloads become args, whether they come with the beginning or the end") {
  const Capture capture;
  capture.run([] {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    const NcclReduce reduce;
    const NcclInit init;
    const nvtxPayloadData_t reduce_data = nccl_payload(8, reduce);
    const nvtxPayloadData_t init_data = nccl_payload(0, init);
    const nvtxPayloadData_t odd_data = nccl_payload(4, reduce);
    const auto init_call = nccl_call("ncclCommInitRank");
    const auto reduce_call = nccl_call("ncclReduce", &reduce_data);
    const auto odd_call = nccl_call("another layout", &odd_data);
    const auto started_call = nccl_call("started");
    nvtxDomainRangePushEx(domain, &init_call);
    nvtxDomainRangePushEx(domain, &reduce_call);
    nvtxDomainRangePop(domain);
    nvtxRangePopPayload(domain, &init_data, 1);
    nvtxDomainMarkEx(domain, &odd_call);
    nvtxRangeId_t started = 0;
    std::thread([&] { started = nvtxDomainRangeStartEx(domain, &started_call); }).join();
    nvtxRangeEndPayload(domain, started, &init_data, 1);
  });
  const model::Run run = capture.read();
  const std::string common = R"({"domain":"NCCL","communicator":"0x0000000000000abc",)";
  CHECK(only_event(run, "ncclReduce").args ==
        common + R"("op":"reduce","bytes":4096,"root":3,"reduce_op":"max"})");
  CHECK(only_event(run, "ncclCommInitRank").args == common + R"("ranks":8,"rank":5,"device":1})");
  CHECK(only_event(run, "started").args == common + R"("ranks":8,"rank":5,"device":1})");
  CHECK(only_event(run, "another layout").args.find("payload_hex") != std::string::npos);
  CHECK(warning_counts(run) == "");
}

// The structs of src/collectives.cc and src/init.cc in NCCL 2.18 to 2.24.
TEST_CASE("payloads from before NCCL 2.25, which name no communicator, give bytes and ops") {
  struct Sized {
    std::size_t bytes;
    int number;
  };
  const Capture capture;
  capture.run([] {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    const auto call = [&](const char* name, int schema, const auto& fields) {
      const nvtxPayloadData_t data = nccl_payload(schema, fields);
      const auto attributes = nccl_call(name, &data);
      nvtxDomainRangePushEx(domain, &attributes);
      nvtxDomainRangePop(domain);
    };
    call("ncclCommInitRank", 0, std::array{5, 8, 1});
    call("ncclAllGather", 4, std::size_t{64});
    call("ncclAllReduce", 5, Sized{4096, 4});
    call("ncclSend", 9, Sized{12, 7});
  });
  const model::Run run = capture.read();
  const auto args = [&](const char* name) { return only_event(run, name).args.substr(17); };
  CHECK(args("ncclCommInitRank") == R"("rank":5,"ranks":8,"device":1})");
  CHECK(args("ncclAllGather") == R"("op":"all_gather","bytes":64})");
  CHECK(args("ncclAllReduce") == R"("op":"all_reduce","bytes":4096,"reduce_op":"avg"})");
  CHECK(args("ncclSend") == R"("op":"send","bytes":12,"peer":7})");
}

}  // namespace
}  // namespace weft::test
