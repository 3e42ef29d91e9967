#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/buffer.h"
#include "weft/store.h"

namespace weft {

namespace core {
class Group;
}

/// Who this process is within its job.
struct Membership {
  int rank = 0;
  int ranks = 1;
  std::string job{};  ///< The same on all ranks, and different from the user's other running jobs.
};

/// What the launcher says: WEFT_RANK, WEFT_WORLD_SIZE and WEFT_JOB, or the variables of torchrun,
/// mpirun or srun. Empty outside any launcher.
std::optional<Membership> membership_from_environment();

/// All ranks pass the same, but for `membership`, `gpu` and `store`.
struct Options {
  /// For host buffers: "shm" (processes on one host), "mpi" or "tcp"; "host" chooses among them.
  /// For both host and GPU buffers: "cuda" (peer access on one host) or "nccl". "auto" chooses by
  /// the GPUs and hosts that it finds.
  std::string backend = "shm";
  /// How long a call waits for a peer that is alive but makes no progress.
  std::chrono::milliseconds timeout = std::chrono::minutes(5);
  /// If not 0, `shm` sleeps so that no rank sends faster than this: a stand-in for a slower link.
  double paced_link_bytes_per_s = 0;
  /// Empty: from the environment.
  std::optional<Membership> membership{};
  /// This rank's CUDA device. -1: its place among the ranks of its host, modulo their GPUs.
  int gpu = -1;
  /// If set, the ranks find each other here and need no job name or port; "mpi" ignores it. Any
  /// ranks of a job can thus connect without the others, with `membership` giving their place in
  /// the new group. A store may be used again, but groups that connect at the same time need one
  /// each, such as a prefix of one store.
  std::shared_ptr<Store> store{};
  /// For a group that is part of a larger job: each member's rank in that job. Messages and hang
  /// dumps show these. Empty if the group is the whole job.
  std::vector<int> global_ranks{};
  /// What hang dumps call the group. Empty for a name of weft's choosing.
  std::string name{};
};

/// A group of ranks. Copies share it. One thread at a time issues its calls; they run in that
/// order, whichever streams they are queued on. A call that is refused before it starts, with
/// kInvalidArgument or kUnavailable, leaves it usable. Any other Error aborts it on all ranks.
class Communicator {
 public:
  /// Collective: returns once all ranks have joined.
  explicit Communicator(const Options& options = {});

  int rank() const;
  int size() const;
  /// The same on all ranks. Its ranges carry it as nvtx::Payload::communicator.
  std::uint64_t id() const;
  /// The back end that serves buffers on `device`.
  std::string_view backend(Device device = Device::kHost) const;
  /// Why those back ends: "as asked", or what "auto" found.
  const std::string& backend_reason() const;
  /// This rank's CUDA device; -1 without a GPU back end.
  int gpu() const;
  /// Whether some ranks of the job share a GPU. They then take turns, so timings mean nothing.
  bool shares_gpu() const;

  /// Collective and blocking. Ranks of one `color` form a new group, ordered by `key` and then by
  /// their rank here. A negative color joins none. The groups' calls and failures are independent.
  std::optional<Communicator> split(int color, int key = 0);
  /// Blocking. The same for one group, of `members` in that order, which only they call. It travels
  /// as messages among them, so their earlier messages to each other must have been received.
  Communicator subgroup(std::span<const int> members);

  /// Local: makes this rank's calls fail, and those of the ranks that wait for it, with `reason`.
  /// Any thread may call it.
  void abort(const std::string& reason);

  /// For weft itself: nothing in weft::core is public.
  core::Group& group() const { return *group_; }

 private:
  Communicator(std::in_place_t /*tag*/, std::shared_ptr<core::Group> group)
      : group_(std::move(group)) {}

  std::shared_ptr<core::Group> group_;
};

/// Makes all of this process's calls fail with kAborted from now on. Safe in a signal handler.
void interrupt() noexcept;

}  // namespace weft
