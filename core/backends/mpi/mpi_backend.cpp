#include "core/backends/mpi/mpi_backend.h"

#include <fmt/format.h>

#include <random>
#include <thread>

#include "core/arguments.h"
#include "core/backends/mpi/probe.h"
#include "core/backends/mpi/reducer.h"
#include "core/host/host_engine.h"

namespace weft::core::mpi {
namespace {

class MpiBackend final : public Backend {
 public:
  MpiBackend(const char* name, Roster roster)
      : name_(name), courier_(std::move(roster)), reducer_(courier_) {}

  /// Collective. Returns the group's id.
  std::uint64_t greet(const Call& call) {
    set_link(probe_link(courier_, call));
    std::random_device random;
    // 53 bits, so that it survives JSON readers that know only doubles.
    return gather_values(courier_, call, (std::uint64_t{random()} << 21U) ^ random()).front();
  }

  const char* name() const override { return name_; }
  Engine& engine() override { return *engine_; }
  cost::Link link() const override { return link_; }
  PeerMemory* peer_memory() override { return nullptr; }
  void abort(const Error& error) noexcept override { courier_.abort(error); }
  void check_peers(const Call& call) override {
    const std::lock_guard lock(watchers_);
    courier_.check_peers(call);
  }

  void agree(const Call& call) override { mpi::barrier(courier_, call); }
  void barrier(const Call& call) override { mpi::barrier(courier_, call); }

  void all_reduce(const Call& call, ConstBuffer in, Buffer out, const void* bias,
                  AllReduceAlgorithm algorithm) override {
    reducer_.all_reduce(call, in, out, bias, algorithm);
  }
  void all_gather(const Call& call, ConstBuffer in, Buffer out) override {
    mpi::all_gather(courier_, call, in, out);
  }
  void reduce_scatter(const Call& call, ConstBuffer in, Buffer out) override {
    reducer_.reduce_scatter(call, in, out);
  }
  void broadcast(const Call& call, ConstBuffer in, Buffer out) override {
    mpi::broadcast(courier_, call, in, out);
  }
  void reduce(const Call& call, ConstBuffer in, Buffer out) override {
    reducer_.reduce(call, in, out);
  }
  void all_to_all(const Call& call, std::span<const ConstBuffer> ins,
                  std::span<const Buffer> outs) override {
    mpi::all_to_all(courier_, call, ins, outs);
  }
  void exchange(const Call& call, std::span<const Send> sends,
                std::span<const Recv> recvs) override {
    courier_.exchange(call, sends, recvs);
  }

  std::unique_ptr<Backend> split(const Call& call, const std::vector<int>& members) override {
    const Roster& parent = courier_.roster();
    const Address own{parent.own().wire_rank, parent.wire->reserve_tags(kTopics)};
    const std::vector<Address> addresses = gather_values(courier_, call, own);
    if (members.empty()) return nullptr;
    Roster roster{.wire = parent.wire, .timeout = parent.timeout};
    for (const int member : members) {
      if (member == parent.rank) roster.rank = roster.ranks();
      roster.members.push_back(addresses[member]);
    }
    auto backend = std::make_unique<MpiBackend>(name_, std::move(roster));
    backend->set_link(link_);
    return backend;
  }

 private:
  void set_link(const cost::Link& link) {
    link_ = link;
    courier_.expect_rate(link.bytes_per_s);
  }

  const char* name_;
  std::mutex watchers_;  // Several threads may wait for the GPU at once.
  Courier courier_;
  Reducer reducer_;
  cost::Link link_;
  std::unique_ptr<Engine> engine_ = make_host_engine();
};

void wait_for_all_ranks(Wire& wire, const Call& call, std::chrono::milliseconds timeout) {
  for (const auto start = Clock::now(); !wire.is_ready();) {
    check_interrupt(call);
    if (Clock::now() - start > timeout) {
      throw call_error(call, ErrorCode::kTimeout,
                       fmt::format("not all ranks have joined after {:g} s. Check that all of "
                                   "MPI_COMM_WORLD connects, or raise the timeout.",
                                   std::chrono::duration<double>(timeout).count()));
    }
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

void check_membership(const Call& call, const std::optional<Membership>& given) {
  // Under a launcher that MPI does not know, each process would quietly work alone.
  const auto expected = given || call.ranks > 1 ? given : membership_from_environment();
  if (!expected || (expected->rank == call.rank && expected->ranks == call.ranks)) return;
  refuse(Op::kConnect,
         fmt::format("MPI makes this process rank {} of {}, but {} says {} of {}. Start the ranks "
                     "with the mpirun of the MPI that weft was built with.",
                     call.rank, call.ranks, given ? "Options::membership" : "the launcher",
                     expected->rank, expected->ranks));
}

}  // namespace

Connection connect(const Options& options) {
  return connect_over(open_wire(options.timeout), "mpi", options);
}

Connection connect_over(const std::shared_ptr<Wire>& wire, const char* name,
                        const Options& options) {
  const Call call{.op = Op::kConnect, .rank = wire->rank(), .ranks = wire->ranks()};
  wait_for_all_ranks(*wire, call, options.timeout);
  Roster roster{wire, {}, call.rank, options.timeout};
  const int first_tag = wire->reserve_tags(kTopics);  // The same everywhere on a new wire.
  for (int rank = 0; rank < call.ranks; ++rank) roster.members.push_back({rank, first_tag});
  auto backend = std::make_unique<MpiBackend>(name, std::move(roster));
  try {
    check_membership(call, options.membership);
    const std::uint64_t id = backend->greet(call);
    return {{call.rank, call.ranks, id}, std::move(backend)};
  } catch (const Error& error) {
    backend->abort(error);
    throw;
  }
}

}  // namespace weft::core::mpi
