#include "core/backends/shm/shm_backend.h"

#include <fmt/format.h>
#include <sched.h>

#include <bit>
#include <numeric>
#include <random>

#include "core/backends/shm/algorithms.h"
#include "core/backends/shm/pipes.h"
#include "core/bootstrap/local_rendezvous.h"
#include "core/host/host_engine.h"
#include "core/runtime/arguments.h"
#include "core/runtime/gather_plain.h"

namespace weft::core::shm {
namespace {

// Below this, one staged step beats two direct ones.
constexpr std::size_t kDirectFromBytes = 4096;

AllReduceAlgorithm choose_all_reduce(std::size_t bytes, int ranks) {
  // Between two ranks, slicing saves no traffic.
  if (ranks <= 2 || bytes * (ranks - 1) <= std::size_t{16} << 10U)
    return AllReduceAlgorithm::kOneShot;
  return bytes <= kSlotBytes ? AllReduceAlgorithm::kTwoShot : AllReduceAlgorithm::kPipeline;
}

// The list's small pieces also speed up a single buffer, if it is small enough to be in the cache.
bool suits_list_pieces(const AllReduceJob& job) {
  return job.bias == nullptr && job.in.bytes() > kListPieceBytes &&
         job.in.bytes() <= std::size_t{256} << 10U;
}

// The cores that any rank may run on.
int count_cores(Steps& steps) {
  cpu_set_t all{};
  if (sched_getaffinity(0, sizeof(all), &all) != 0) std::memset(&all, 0xFF, sizeof(all));
  steps.show(all);
  for (int distance = 1; distance < steps.ranks(); ++distance) {
    auto theirs = steps.shown<cpu_set_t>(steps.neighbour(distance));
    CPU_OR(&all, &all, &theirs);
  }
  return CPU_COUNT(&all);
}

class ShmBackend final : public Backend {
 public:
  ShmBackend(const CallInfo& call, TeamSetup setup, double paced_bytes_per_s)
      : team_(call, std::move(setup)),
        link_(team_, paced_bytes_per_s),
        heap_(team_, steps_, link_),
        pipes_(team_),
        sources_(team_.ranks()) {}

  /// Collective. Returns the group's id.
  std::uint64_t greet(const CallInfo& call) {
    Steps steps(team_, steps_, call);
    set_cores_per_rank(count_cores(steps) / team_.ranks());
    std::random_device random;
    steps.show((std::uint64_t{random()} << 21U) ^ random());
    return steps.shown<std::uint64_t>(0);
  }

  const char* name() const override { return "shm"; }
  Engine& engine() override { return *engine_; }
  PeerMemory* peer_memory() override { return &heap_; }
  void abort(const Error& error) noexcept override { team_.fail(error); }

  cost::Link link() const override {
    return cost::host_link(link_.is_on() ? link_.bytes_per_s() : 0, cores_per_rank_ >= 2);
  }

  void announce(const CallInfo& call) override { team_.enter(call); }
  void check_peers(const CallInfo& call) override {
    team_.check_health(call);
    team_.check_for_deaths(call);
  }
  Error blame(const CallInfo& call, double seconds) override { return team_.blame(call, seconds); }

  void agree(const CallInfo& call) override { barrier(call); }
  void barrier(const CallInfo& call) override { Steps(team_, steps_, call).step(); }

  void all_reduce(const CallInfo& call, ConstBuffer in, Buffer out, const void* bias,
                  AllReduceAlgorithm algorithm) override {
    const AllReduceJob job{in, out, bias};
    const bool automatic = algorithm == AllReduceAlgorithm::kAuto;
    const bool direct = automatic && is_direct(in) && is_direct(out);
    if (automatic) algorithm = choose_all_reduce(in.bytes(), team_.ranks());
    run(call, direct, 2 * others_share(in), [&](Steps& steps) {
      if (direct) {
        all_reduce_direct(steps, sources_, heap_, job);
      } else if (algorithm == AllReduceAlgorithm::kOneShot && suits_list_pieces(job)) {
        all_reduce_list_one_shot(steps, sources_, {&job.in, 1}, {&job.out, 1});
      } else if (algorithm == AllReduceAlgorithm::kOneShot) {
        all_reduce_one_shot(steps, sources_, job);
      } else if (algorithm == AllReduceAlgorithm::kTwoShot) {
        all_reduce_two_shot(steps, sources_, job);
      } else {
        all_reduce_pipeline(steps, sources_, job);
      }
    });
  }

  bool all_reduce_list(const CallInfo& call, std::span<const ConstBuffer> ins,
                       std::span<const Buffer> outs) override {
    const auto bytes = static_cast<std::size_t>(call.bytes);
    if (choose_all_reduce(bytes, team_.ranks()) != AllReduceAlgorithm::kOneShot) return false;
    run(call, false, 2 * others_share({nullptr, bytes, DType::kUInt8}),
        [&](Steps& steps) { all_reduce_list_one_shot(steps, sources_, ins, outs); });
    return true;
  }

  void all_gather(const CallInfo& call, ConstBuffer in, Buffer out) override {
    const bool direct = is_direct(in);
    run(call, direct, others_share(out), [&](Steps& steps) {
      direct ? all_gather_direct(steps, heap_, in, out) : all_gather_staged(steps, in, out);
    });
  }

  void reduce_scatter(const CallInfo& call, ConstBuffer in, Buffer out) override {
    const bool direct = is_direct(in);
    run(call, direct, others_share(in), [&](Steps& steps) {
      direct ? reduce_scatter_direct(steps, sources_, heap_, in, out)
             : reduce_scatter_staged(steps, sources_, in, out);
    });
  }

  void broadcast(const CallInfo& call, ConstBuffer in, Buffer out) override {
    run(call, false, out.bytes(), [&](Steps& steps) { broadcast_staged(steps, in, out); });
  }

  void reduce(const CallInfo& call, ConstBuffer in, Buffer out) override {
    run(call, false, in.bytes(), [&](Steps& steps) { reduce_staged(steps, sources_, in, out); });
  }

  void all_to_all(const CallInfo& call, std::span<const ConstBuffer> ins,
                  std::span<const Buffer> outs) override {
    std::size_t sent_bytes = 0;
    for (int peer = 0; peer < team_.ranks(); ++peer) {
      if (peer != team_.rank()) sent_bytes += ins[peer].bytes();
    }
    run(call, false, sent_bytes, [&](Steps& steps) { all_to_all_staged(steps, ins, outs); });
  }

  void exchange(const CallInfo& call, std::span<const Send> sends,
                std::span<const Recv> recvs) override {
    if (link_.is_on()) {
      std::size_t sent_bytes = 0;
      for (const Send& send : sends) sent_bytes += send.buffer.bytes();
      link_.sleep_until(call, link_.book(team_.rank(), sent_bytes));
    }
    pipes_.exchange(call, sends, recvs);
  }

  std::unique_ptr<Backend> split(const CallInfo& call, const std::vector<int>& members) override {
    TeamSetup setup = team_.setup();
    const std::size_t bytes = Layout::bytes(static_cast<int>(members.size()));
    const bool leads = !members.empty() && members[0] == team_.rank();
    setup.offset = leads ? setup.arena->reserve(call, bytes) : 0;
    if (leads) setup.arena->commit(call, setup.offset, bytes);
    if (is_collective(call.op)) {
      Steps steps(team_, steps_, call);
      steps.show(setup.offset);
      if (members.empty()) return nullptr;
      setup.offset = steps.shown<std::uint64_t>(members[0]);
    } else {
      setup.offset = gather_plain_among(*this, call, members, setup.offset).front();
    }
    setup.world_ranks.clear();
    for (const int member : members) {
      if (member == team_.rank()) setup.rank = static_cast<int>(setup.world_ranks.size());
      setup.world_ranks.push_back(team_.setup().world_ranks[member]);
    }
    auto backend = std::make_unique<ShmBackend>(call, std::move(setup), link_.bytes_per_s());
    backend->set_cores_per_rank(cores_per_rank_);
    return backend;
  }

 private:
  void set_cores_per_rank(int cores) {
    cores_per_rank_ = cores;
    team_.set_crowded(cores == 0);
  }

  bool is_direct(ConstBuffer buffer) const {
    return buffer.bytes() >= kDirectFromBytes && heap_.place_of(buffer).has_value();
  }

  std::size_t others_share(ConstBuffer whole) const {
    return link_.is_on() ? whole.bytes() - whole.bytes() / team_.ranks() : 0;
  }

  // Paced, a call ends when each rank has had the time for `sent_bytes`: what it sends in a ring.
  template <typename Algorithm>
  void run(const CallInfo& call, bool direct, std::size_t sent_bytes, const Algorithm& algorithm) {
    Steps steps(team_, steps_, call, direct ? 1 : 0);
    if (!link_.is_on()) {
      algorithm(steps);
      return;
    }
    steps.step();
    const std::int64_t end_ns = link_.book(team_.rank(), team_.ranks() > 1 ? sent_bytes : 0);
    algorithm(steps);
    link_.sleep_until(call, end_ns);
    steps.step();
  }

  Team team_;
  std::uint64_t steps_ = 0;
  PacedLink link_;
  SymmetricHeap heap_;
  Pipes pipes_;
  std::vector<const void*> sources_;
  int cores_per_rank_ = 1;
  std::unique_ptr<Engine> engine_ = make_host_engine();
};

std::shared_ptr<Arena> meet(const Rendezvous& rendezvous) {
  const CallInfo& call = rendezvous.call;
  std::shared_ptr<Arena> arena;
  if (call.rank == 0) {
    arena = Arena::create(call);
    const std::size_t bytes = Layout::bytes(call.ranks);
    arena->commit(call, arena->reserve(call, bytes), bytes);
    arena->announce(call, 0);
    host_meeting(rendezvous, arena->file());
  } else {
    join_meeting(rendezvous, [&](Descriptor file) {
      arena = Arena::adopt(call, std::move(file));
      arena->announce(call, call.rank);
    });
  }
  return arena;
}

}  // namespace

Connection connect(const Membership& membership, const Options& options) {
  if (membership.ranks > kMaxRanks) {
    refuse(Op::kConnect, fmt::format("shm joins at most {} ranks, not {}. Use the back end mpi.",
                                     kMaxRanks, membership.ranks));
  }
  const double rate = options.paced_link_bytes_per_s;
  const CallInfo call{
      .op = Op::kConnect,
      .detail = hash_combine(Layout::bytes(kMaxRanks), std::bit_cast<std::uint64_t>(rate)),
      .rank = membership.rank,
      .ranks = membership.ranks};
  TeamSetup setup{meet({call, membership.job, options.timeout}), kPageBytes, call.rank,
                  std::vector<int>(call.ranks), options.timeout};
  std::iota(setup.world_ranks.begin(), setup.world_ranks.end(), 0);
  auto backend = std::make_unique<ShmBackend>(call, std::move(setup), rate);
  const std::uint64_t id = backend->greet(call);
  return {{call.rank, call.ranks, id}, std::move(backend)};
}

}  // namespace weft::core::shm
