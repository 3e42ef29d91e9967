// NCCL's calls and their rules, as of 2.23. What would corrupt with the real one is an error here.
// A non-blocking communicator queues nothing until it has been polled twice, and then from a new
// thread. The first call of each kind connects, which waits for the peers. Ending a communicator
// waits for its kernels, for every graph that holds one, and then for the whole device.

#if __has_include(<nccl.h>)

#include <fcntl.h>
#include <nccl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <thread>
#include <utility>

#include "tests/support/gpu/nccl_fabric.h"
#include "tests/support/gpu/simulator.h"

using namespace weft::sim::nccl;

struct ncclComm {  // NOLINT(readability-identifier-naming)
  std::shared_ptr<Member> member = std::make_shared<Member>();
  int device = weft::sim::current_device();
  bool is_blocking = true;
  int blocks = 32;  ///< As over NVLink.
  ncclResult_t state = ncclSuccess;
  std::function<ncclResult_t()> unfinished;  ///< Tried at each poll.
};

namespace {

constexpr const char* kMismatch = "the ranks' calls differ in order, count, type, op or root";

struct OpenGroup {
  int depth = 0;
  ncclResult_t error = ncclSuccess;
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  std::vector<Operation> operations;
};

thread_local OpenGroup open_group;
thread_local const char* last_complaint = "";

ncclResult_t complain(ncclResult_t result, const char* reason) {
  last_complaint = reason;
  if (open_group.depth > 0) open_group.error = result;
  return result;
}

ncclResult_t poll_once(ncclComm& comm) {
  if (comm.state == ncclInProgress) comm.state = comm.unfinished();
  if (!comm.member->has_mismatch) return comm.state;
  return complain(ncclInvalidUsage, kMismatch);
}

ncclResult_t begin(ncclComm& comm, std::function<ncclResult_t()> rest) {
  comm.state = ncclInProgress;
  comm.unfinished = [rest = std::move(rest), polls = 0]() mutable {
    return ++polls < 2 ? ncclInProgress : rest();
  };
  for (int tries = 0; comm.is_blocking && poll_once(comm) == ncclInProgress; ++tries) {
    if (tries > 0) weft::sim::pause();
  }
  return comm.state;
}

ncclResult_t check_seats(const Member& member) {
  std::set<std::size_t> devices;
  for (int rank = 0; rank < member.ranks; ++rank) {
    if (member.fabric->seats[rank] == 0) return ncclInProgress;
    devices.insert(member.fabric->seats[rank]);
  }
  if (std::ssize(devices) == member.ranks) return ncclSuccess;
  return complain(ncclInvalidUsage, "Duplicate GPU detected");
}

const char* fault_in_buffers(const ncclComm& comm, const Operation& operation, bool reads,
                             bool writes) {
  const Signature& signature = operation.signature;
  const std::size_t bytes = signature.count * element_bytes(signature.type);
  const bool gathers = signature.function == Function::kAllGather;
  const bool scatters = signature.function == Function::kReduceScatter;
  const std::size_t in_bytes = reads ? bytes * (scatters ? comm.member->ranks : 1) : 0;
  const std::size_t out_bytes = writes ? bytes * (gathers ? comm.member->ranks : 1) : 0;
  if ((in_bytes > 0 && !weft::sim::is_accessible(comm.device, operation.in, in_bytes)) ||
      (out_bytes > 0 && !weft::sim::is_accessible(comm.device, operation.out, out_bytes))) {
    return "a buffer is too short for the count, or not on the communicator's device";
  }
  const auto in = reinterpret_cast<std::uintptr_t>(operation.in);
  const auto out = reinterpret_cast<std::uintptr_t>(operation.out);
  const std::size_t own = comm.member->rank * bytes;
  const bool overlap = in_bytes > 0 && out_bytes > 0 && in < out + out_bytes && out < in + in_bytes;
  const bool is_in_place = in + (scatters ? own : 0) == out + (gathers ? own : 0);
  return overlap && !is_in_place ? "the buffers overlap, but are not in place" : nullptr;
}

const char* fault_in(const ncclComm& comm, const Operation& operation, cudaStream_t stream) {
  const Signature& signature = operation.signature;
  const int rank = signature.function == Function::kSendRecv ? operation.peer : signature.root;
  if (comm.state != ncclSuccess) return "the communicator's last call has not returned ncclSuccess";
  if (element_bytes(signature.type) == 0 || signature.op > ncclAvg) return "no such type or op";
  if (rank < 0 || rank >= comm.member->ranks) return "no such rank";
  if (weft::sim::device_of_stream(stream) != comm.device) return "the stream is on another device";
  if (open_group.comm != nullptr && (open_group.comm != &comm || open_group.stream != stream)) {
    return "only one communicator and stream in a group are simulated";
  }
  return nullptr;
}

ncclResult_t add(ncclComm_t comm, cudaStream_t stream, const Operation& operation,
                 bool reads = true, bool writes = true) {
  const char* fault = fault_in(*comm, operation, stream);
  if (fault == nullptr) fault = fault_in_buffers(*comm, operation, reads, writes);
  if (fault != nullptr) return complain(ncclInvalidArgument, fault);
  ncclGroupStart();
  open_group.comm = comm;
  open_group.stream = stream;
  open_group.operations.push_back(operation);
  return ncclGroupEnd();
}

bool is_connected(const OpenGroup& group) {
  const Member& member = *group.comm->member;
  bool is_ready = true;
  for (const Operation& operation : group.operations) {
    auto& asked = member.fabric->asked.at(static_cast<std::size_t>(operation.signature.function));
    for (int peer = 0; peer < member.ranks; ++peer) {
      if (operation.peer >= 0 && peer != operation.peer) continue;
      asked[member.rank][peer] = true;
      is_ready = is_ready && asked[peer][member.rank];
    }
  }
  return is_ready;
}

ncclResult_t launch(const OpenGroup& group) {
  constexpr std::array kNames = {"AllReduce_Sum_f32_RING_LL",     "AllGather_RING_LL",
                                 "ReduceScatter_Sum_f32_RING_LL", "Broadcast_RING_LL",
                                 "Reduce_Sum_f32_RING_LL",        "SendRecv"};
  weft::sim::Activity activity{.kind = weft::sim::Activity::Kind::kKernel};
  activity.name = std::string("ncclDevKernel_") +
                  kNames.at(static_cast<std::size_t>(group.operations[0].signature.function));
  activity.needed_sms = group.comm->blocks;
  const auto work = [member = group.comm->member, operations = group.operations] {
    run_group(*member, operations);
  };
  return weft::sim::enqueue(group.stream, activity, work) == cudaSuccess ? ncclSuccess
                                                                         : ncclUnhandledCudaError;
}

ncclResult_t connect_and_launch(const OpenGroup& group) {
  if (group.comm->member->is_aborted) return complain(ncclInternalError, "aborted");
  if (!is_connected(group)) return ncclInProgress;
  if (group.comm->is_blocking) return launch(group);
  ncclResult_t result = ncclSuccess;
  std::thread([&] {
    cudaSetDevice(group.comm->device);
    result = launch(group);
  }).join();
  return result;
}

// Queued kernels, graphs and a call that another thread is in all hold the member.
ncclResult_t reclaim(ncclComm_t comm) {
  while (comm->member.use_count() > 1) weft::sim::pause();
  weft::sim::wait_as_free_does(comm->device);
  delete comm;
  return ncclSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  if (result == ncclInvalidArgument) return "invalid argument";
  return result == ncclInvalidUsage ? "invalid usage" : "simulated error";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) { return last_complaint; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  const int file = memfd_create("simulated nccl", MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, sizeof(Fabric)) != 0) return ncclSystemError;
  std::snprintf(id->internal, sizeof(id->internal), "/proc/%d/fd/%d", getpid(), file);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  if (open_group.comm != nullptr)
    return complain(ncclInvalidUsage, "init in a group that communicates");
  if (ranks > kMaxRanks || rank < 0 || rank >= ranks ||
      (config != nullptr && config->magic != 0xcafebeef)) {
    return complain(ncclInvalidArgument, "no such rank, or the config was not initialised");
  }
  const int file = open(id.internal, O_RDWR);
  void* const memory = mmap(nullptr, sizeof(Fabric), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED) return complain(ncclSystemError, "the id leads nowhere");
  const char* const blocking = std::getenv("NCCL_COMM_BLOCKING");
  *comm =
      new ncclComm{.is_blocking = blocking != nullptr ? *blocking != '0'
                                                      : config == nullptr || config->blocking != 0};
  if (config != nullptr && config->maxCTAs > 0) (*comm)->blocks = config->maxCTAs;
  Member& member = *(*comm)->member;
  member.fabric = {static_cast<Fabric*>(memory), [](Fabric* all) { munmap(all, sizeof(Fabric)); }};
  member.rank = rank;
  member.ranks = ranks;
  const char* const host = std::getenv("NCCL_HOSTID");
  member.fabric->seats[rank] =
      std::hash<std::string_view>()(host != nullptr ? host : "") << 8U | ((*comm)->device + 1);
  return begin(**comm, [&member] { return check_seats(member); });
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank) {
  return ncclCommInitRankConfig(comm, ranks, id, rank, nullptr);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  if (!comm->is_blocking) poll_once(*comm);
  *state = comm->is_blocking ? ncclSuccess : comm->state;
  if (comm->member->has_mismatch) *state = complain(ncclInvalidUsage, kMismatch);
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (comm->state == ncclInProgress) return complain(ncclInvalidArgument, "a call is in progress");
  return reclaim(comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  comm->member->is_aborted = true;
  return reclaim(comm);
}

ncclResult_t ncclGroupStart() {
  ++open_group.depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (open_group.depth == 0) return complain(ncclInvalidUsage, "not in a group");
  if (--open_group.depth > 0) return ncclSuccess;
  const OpenGroup group = std::exchange(open_group, {});
  if (group.error != ncclSuccess || group.comm == nullptr) return group.error;
  int unmatched = 0;
  for (const Operation& operation : group.operations) {
    if (operation.peer == group.comm->member->rank) unmatched += operation.in != nullptr ? 1 : -1;
  }
  if (unmatched != 0)
    return complain(ncclInvalidUsage, "a send to self needs its receive in the group");
  const std::shared_ptr<Member> in_use = group.comm->member;
  return begin(*group.comm, [group] { return connect_and_launch(group); });
}

ncclResult_t ncclAllReduce(const void* in, void* out, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return add(comm, stream, {{Function::kAllReduce, type, op, 0, count}, in, out});
}

ncclResult_t ncclAllGather(const void* in, void* out, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  return add(comm, stream, {{Function::kAllGather, type, 0, 0, count}, in, out});
}

ncclResult_t ncclReduceScatter(const void* in, void* out, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return add(comm, stream, {{Function::kReduceScatter, type, op, 0, count}, in, out});
}

ncclResult_t ncclBroadcast(const void* in, void* out, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  return add(comm, stream, {{Function::kBroadcast, type, 0, root, count}, in, out},
             root == comm->member->rank);
}

ncclResult_t ncclReduce(const void* in, void* out, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return add(comm, stream, {{Function::kReduce, type, op, root, count}, in, out}, true,
             root == comm->member->rank);
}

ncclResult_t ncclSend(const void* in, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add(comm, stream, {{Function::kSendRecv, type, 0, 0, count}, in, nullptr, peer}, true,
             false);
}

ncclResult_t ncclRecv(void* out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add(comm, stream, {{Function::kSendRecv, type, 0, 0, count}, nullptr, out, peer}, false);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
