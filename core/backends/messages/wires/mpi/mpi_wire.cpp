#include <fmt/format.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

#include "core/backends/messages/wires/mpi/plugin.h"
#include "weft/error.h"

// Requests start in one call and end in another, which the analyser cannot follow.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

namespace weft::core::mpi {
namespace {

using namespace std::chrono_literals;

struct Process {
  std::mutex mutex;  // Around every MPI call, so MPI_THREAD_SERIALIZED is enough.
  std::vector<std::shared_ptr<void>> still_in_use;
  std::atomic<bool> failed = false;
  int unfinished_joins = 0;
  pid_t initialiser = 0;
  std::chrono::milliseconds patience_at_exit{};
};

// Never destroyed: communicators may outlive any static object.
Process& process() {
  static auto* const kProcess = new Process;
  return *kProcess;
}

void check(int result, const char* function) {
  if (result == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(result, text.data(), &length);
  throw Error(ErrorCode::kSystem,
              fmt::format("{} failed: {}. MPI's own output may say why.", function, text.data()));
}

bool is_finalised() {
  int finalised = 0;
  MPI_Finalized(&finalised);
  return finalised != 0;
}

bool has_ended(MPI_Request& request) {
  int ended = 0;
  check(MPI_Test(&request, &ended, MPI_STATUS_IGNORE), "MPI_Test");
  return ended != 0;
}

// MPI_Finalize waits for all ranks with no deadline. After a failure it is called only once they
// are known to be coming. Waiting a little also keeps mpirun from killing ranks that are saving.
void finalise_at_exit(int status, void* /*unused*/) {
  Process& self = process();
  if (getpid() != self.initialiser) return;
  const std::lock_guard lock(self.mutex);
  if (is_finalised() || self.unfinished_joins > 0) return;
  std::fflush(nullptr);
  const auto deadline = std::chrono::steady_clock::now() + self.patience_at_exit;
  MPI_Request farewell = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &farewell);
  for (int ended = 0; ended == 0; std::this_thread::sleep_for(500us)) {
    if (MPI_Test(&farewell, &ended, MPI_STATUS_IGNORE) != MPI_SUCCESS) return;
    if ((self.failed || status != 0) && std::chrono::steady_clock::now() > deadline) return;
  }
  MPI_Finalize();
}

void start_mpi() {
  if (is_finalised()) {
    throw Error(ErrorCode::kUnavailable,
                "connect: MPI has been finalised. Connect before calling MPI_Finalize.");
  }
  int initialised = 0;
  int level = MPI_THREAD_SINGLE;
  MPI_Initialized(&initialised);
  if (initialised != 0) {
    MPI_Query_thread(&level);
  } else {
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level), "MPI_Init_thread");
    process().initialiser = getpid();
    on_exit(finalise_at_exit, nullptr);
  }
  if (level < MPI_THREAD_SERIALIZED) {
    throw Error(ErrorCode::kUnavailable,
                "connect: MPI allows calls from one thread only, but weft's streams are threads. "
                "Ask MPI_Init_thread for MPI_THREAD_SERIALIZED or more.");
  }
}

// A pointer in some MPIs, and an int in others.
Wire::Request pack(MPI_Request request) { return (Wire::Request)request; }  // NOLINT
MPI_Request unpack(Wire::Request request) { return (MPI_Request)request; }  // NOLINT

class MpiWire final : public Wire {
 public:
  explicit MpiWire(std::chrono::milliseconds timeout) {
    const std::lock_guard lock(process().mutex);
    start_mpi();
    process().patience_at_exit = std::clamp<std::chrono::milliseconds>(timeout, 2s, 10s);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    int* last_tag = nullptr;
    int known = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&last_tag), &known);
    if (known != 0) last_tag_ = *last_tag;
    check(MPI_Comm_idup(MPI_COMM_WORLD, comm_.get(), &joining_), "MPI_Comm_idup");
    ++process().unfinished_joins;
  }
  MpiWire(const MpiWire&) = delete;
  MpiWire& operator=(const MpiWire&) = delete;

  // After a failure, stray messages could reach a later communicator that took this one's place.
  ~MpiWire() override {
    const std::lock_guard lock(process().mutex);
    if (process().failed || joining_ != MPI_REQUEST_NULL) {
      process().still_in_use.push_back(comm_);
    } else if (!is_finalised()) {
      MPI_Comm_free(comm_.get());
    }
  }

  int rank() const override { return rank_; }
  int ranks() const override { return ranks_; }

  bool is_ready() override {
    const auto lock = enter();
    if (joining_ == MPI_REQUEST_NULL) return true;
    if (!has_ended(joining_)) return false;
    --process().unfinished_joins;
    MPI_Comm_set_errhandler(*comm_, MPI_ERRORS_RETURN);
    return true;
  }

  int reserve_tags(int count) override {
    const auto lock = enter();
    if (next_tag_ > last_tag_ - count) {
      throw Error(ErrorCode::kSystem,
                  "split: MPI has no tags left for another group. Reuse groups, or connect anew.");
    }
    next_tag_ += count;
    return next_tag_ - count;
  }

  Request send(const void* data, int bytes, int rank, int tag) override {
    const auto lock = enter();
    MPI_Request request = MPI_REQUEST_NULL;
    check(MPI_Isend(data, bytes, MPI_BYTE, rank, tag, *comm_, &request), "MPI_Isend");
    return pack(request);
  }

  Request receive(void* data, int capacity, int rank, int tag) override {
    const auto lock = enter();
    MPI_Request request = MPI_REQUEST_NULL;
    const int source = rank == kAnyRank ? MPI_ANY_SOURCE : rank;
    check(MPI_Irecv(data, capacity, MPI_BYTE, source, tag, *comm_, &request), "MPI_Irecv");
    return pack(request);
  }

  bool test(Request packed) override {
    const auto lock = enter();
    MPI_Request request = unpack(packed);
    return has_ended(request);
  }

  void abandon(Request packed, bool is_receive,
               std::unique_ptr<std::byte[]> memory) noexcept override {
    const std::lock_guard lock(process().mutex);
    if (is_finalised()) return;
    MPI_Request request = unpack(packed);
    if (is_receive) MPI_Cancel(&request);
    int ended = 0;
    MPI_Test(&request, &ended, MPI_STATUS_IGNORE);
    if (ended != 0) return;
    MPI_Request_free(&request);
    process().still_in_use.emplace_back(std::move(memory));
  }

  void note_failure() noexcept override { process().failed = true; }

 private:
  static std::unique_lock<std::mutex> enter() {
    std::unique_lock lock(process().mutex);
    if (is_finalised()) {
      throw Error(ErrorCode::kUnavailable,
                  "MPI has been finalised. Finish all of weft's calls before MPI_Finalize.");
    }
    return lock;
  }

  // On the heap, since MPI may fill it in after a join was given up.
  std::shared_ptr<MPI_Comm> comm_ = std::make_shared<MPI_Comm>(MPI_COMM_NULL);
  MPI_Request joining_ = MPI_REQUEST_NULL;
  int rank_ = 0;
  int ranks_ = 1;
  int next_tag_ = 0;
  int last_tag_ = 32767;  // The least that the standard promises.
};

}  // namespace

Wire* weft_open_mpi_wire(std::chrono::milliseconds timeout) { return new MpiWire(timeout); }

}  // namespace weft::core::mpi

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
