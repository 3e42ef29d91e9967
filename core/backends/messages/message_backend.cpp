#include "core/backends/messages/message_backend.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <thread>

#include "core/backends/messages/probe.h"
#include "core/backends/messages/reducer.h"
#include "core/host/host_engine.h"
#include "core/runtime/arguments.h"
#include "core/runtime/gather_plain.h"

namespace weft::core::messages {
namespace {

class MessageBackend final : public Backend {
 public:
  MessageBackend(const char* name, Routes routes)
      : name_(name), exchanger_(std::move(routes)), reducer_(exchanger_) {}

  /// Collective. Returns the group's id.
  std::uint64_t greet(const CallInfo& call) {
    set_link(probe_link(exchanger_, call));
    std::random_device random;
    // 53 bits, so that it survives JSON readers that know only doubles.
    return gather_values(exchanger_, call, (std::uint64_t{random()} << 21U) ^ random()).front();
  }

  const char* name() const override { return name_; }
  Engine& engine() override { return *engine_; }
  cost::Link link() const override { return link_; }
  PeerMemory* peer_memory() override { return nullptr; }
  void abort(const Error& error) noexcept override { exchanger_.abort(error); }
  void check_peers(const CallInfo& call) override {
    const std::lock_guard lock(watchers_);
    exchanger_.check_peers(call);
  }

  void agree(const CallInfo& call) override { messages::barrier(exchanger_, call); }
  void barrier(const CallInfo& call) override { messages::barrier(exchanger_, call); }

  void all_reduce(const CallInfo& call, ConstBuffer in, Buffer out, const void* bias,
                  AllReduceAlgorithm algorithm) override {
    reducer_.all_reduce(call, in, out, bias, algorithm);
  }
  void all_gather(const CallInfo& call, ConstBuffer in, Buffer out) override {
    messages::all_gather(exchanger_, call, in, out);
  }
  void reduce_scatter(const CallInfo& call, ConstBuffer in, Buffer out) override {
    reducer_.reduce_scatter(call, in, out);
  }
  void broadcast(const CallInfo& call, ConstBuffer in, Buffer out) override {
    messages::broadcast(exchanger_, call, in, out);
  }
  void reduce(const CallInfo& call, ConstBuffer in, Buffer out) override {
    reducer_.reduce(call, in, out);
  }
  void all_to_all(const CallInfo& call, std::span<const ConstBuffer> ins,
                  std::span<const Buffer> outs) override {
    messages::all_to_all(exchanger_, call, ins, outs);
  }
  void exchange(const CallInfo& call, std::span<const Send> sends,
                std::span<const Recv> recvs) override {
    exchanger_.exchange(call, sends, recvs);
  }

  std::unique_ptr<Backend> split(const CallInfo& call, const std::vector<int>& members) override {
    const Routes& parent = exchanger_.routes();
    const Address own{parent.own().wire_rank, parent.wire->reserve_tags(kTopics)};
    Routes routes{.wire = parent.wire, .timeout = parent.timeout};
    if (is_collective(call.op)) {
      const std::vector<Address> addresses = gather_values(exchanger_, call, own);
      for (const int member : members) routes.members.push_back(addresses[member]);
    } else {
      routes.members = gather_plain_among(*this, call, members, own);
    }
    if (members.empty()) return nullptr;
    routes.rank = static_cast<int>(std::ranges::find(members, parent.rank) - members.begin());
    auto backend = std::make_unique<MessageBackend>(name_, std::move(routes));
    backend->set_link(link_);
    return backend;
  }

 private:
  void set_link(const cost::Link& link) {
    link_ = link;
    exchanger_.expect_rate(link.bytes_per_s);
  }

  const char* name_;
  std::mutex watchers_;  // Several threads may wait for the GPU at once.
  Exchanger exchanger_;
  Reducer reducer_;
  cost::Link link_;
  std::unique_ptr<Engine> engine_ = make_host_engine();
};

void wait_for_all_ranks(Wire& wire, const CallInfo& call, std::chrono::milliseconds timeout) {
  constexpr std::chrono::microseconds kPollPeriod{20};  // MPI only progresses when it is asked.
  for (const auto start = Clock::now(); !wire.is_ready();) {
    check_interrupt(call);
    if (Clock::now() - start > timeout) {
      throw call_error(call, ErrorCode::kTimeout,
                       fmt::format("not all ranks have joined after {:g} s. Check that all of "
                                   "MPI_COMM_WORLD connects, or raise the timeout.",
                                   std::chrono::duration<double>(timeout).count()));
    }
    std::this_thread::sleep_for(kPollPeriod);
  }
}

void check_membership(const CallInfo& call, const std::optional<Membership>& given) {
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

Connection connect_over(const std::shared_ptr<Wire>& wire, const char* name,
                        const Options& options) {
  const CallInfo call{.op = Op::kConnect, .rank = wire->rank(), .ranks = wire->ranks()};
  wait_for_all_ranks(*wire, call, options.timeout);
  Routes routes{wire, {}, call.rank, options.timeout};
  const int first_tag = wire->reserve_tags(kTopics);  // The same everywhere on a new wire.
  for (int rank = 0; rank < call.ranks; ++rank) routes.members.push_back({rank, first_tag});
  auto backend = std::make_unique<MessageBackend>(name, std::move(routes));
  try {
    check_membership(call, options.membership);
    const std::uint64_t id = backend->greet(call);
    return {{call.rank, call.ranks, id}, std::move(backend)};
  } catch (const Error& error) {
    backend->abort(error);
    throw;
  }
}

}  // namespace weft::core::messages
