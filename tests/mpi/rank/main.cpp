// One rank of the MPI tests: `mpi_rank SCENARIO` under mpirun. It writes "ok", or the error that
// ended it, to the file rank-N.

#include <fmt/format.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>

#include "core/runtime/group.h"
#include "tests/conformance/checks.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using Floats = std::vector<float>;

constexpr auto kShortTimeout = 700ms;

Communicator connect(std::chrono::milliseconds timeout = 60s) {
  return Communicator({.backend = "mpi", .timeout = timeout});
}

void require(bool condition, const std::string& what) {
  if (!condition) throw std::runtime_error(what);
}

void require_sum(Communicator& comm) {
  Floats one = {1};
  all_reduce(comm, one, one);
  require(one[0] == static_cast<float>(comm.size()), "wrong sum");
}

template <typename Work>
std::string outcome_of(const Work& work) {
  const std::map<ErrorCode, const char*> names = {
      {ErrorCode::kTimeout, "timeout"},        {ErrorCode::kMismatch, "mismatch"},
      {ErrorCode::kPeerFailed, "peer failed"}, {ErrorCode::kUnavailable, "unavailable"},
      {ErrorCode::kAborted, "aborted"},        {ErrorCode::kInvalidArgument, "refused"},
      {ErrorCode::kSystem, "system"}};
  try {
    work();
    return "ok";
  } catch (const Error& error) {
    return fmt::format("{}: {}", names.at(error.code()), error.what());
  } catch (const std::exception& error) {
    return fmt::format("wrong: {}", error.what());
  }
}

void report(const std::string& outcome) {
  std::ofstream(fmt::format("rank-{}", membership_from_environment()->rank)) << outcome;
}

void conform() {
  Communicator comm = connect();
  for (const conformance::Check& check : conformance::all_checks()) {
    conformance::Rig rig(comm, 100 * comm.size() + 7);
    check.run(rig);
  }
  const cost::Link link = comm.group().workspace(Device::kHost).backend().link();
  const std::vector<double> own = {link.bytes_per_s, link.latency_s,
                                   link.runs_beside_compute ? 1.0 : 0.0};
  std::vector<double> first(own.size());
  broadcast(comm, own, first, 0);
  require(own == first && link.bytes_per_s > 0, "the ranks' link figures differ");
}

// Several rounds of each algorithm, on values whose sum depends on the order.
void match_shm() {
  Communicator mpi = connect();
  Communicator shm;
  const std::size_t part = 300'001;
  std::minstd_rand random(mpi.rank() + 1);
  Floats in(part * mpi.size());
  for (float& value : in) value = std::uniform_real_distribution<float>(-1e3, 1e3)(random);
  const auto results = [&](Communicator& comm) {
    std::vector<Floats> outs(5, Floats(in.size()));
    all_reduce(comm, in, outs[0], {.op = ReduceOp::kAvg});
    all_reduce(comm, in, outs[1], {.bias = outs[0], .algorithm = AllReduceAlgorithm::kOneShot});
    reduce_scatter(comm, in, Buffer(outs[2]).slice(0, part));
    reduce(comm, in, outs[3], 1);
    broadcast(comm, in, outs[4], 2);
    return outs;
  };
  require(results(mpi) == results(shm), "the bits differ");
}

// Untouched pages cost the sender no memory.
void send_past_2_gib() {
  constexpr std::size_t kBytes = (std::size_t{1} << 31U) + 12'345;
  constexpr std::size_t kStride = kBytes / 1000;
  Communicator comm = connect();
  void* const memory =
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, "no memory");
  if (comm.rank() == 1) madvise(memory, kBytes, MADV_HUGEPAGE);
  const std::span bytes(static_cast<std::uint8_t*>(memory), kBytes);
  const auto mark = [&](std::size_t i) -> std::uint8_t& { return bytes[kBytes - 1 - i * kStride]; };
  for (std::size_t i = 0; i < 1000 && comm.rank() == 0; ++i) mark(i) = i % 255 + 1;
  broadcast(comm, bytes, bytes, 0);
  for (std::size_t i = 0; i < 1000; ++i) require(mark(i) == i % 255 + 1, "a byte was lost");
}

void disagree() {
  Communicator world = connect();
  const bool odd = world.rank() == 2;
  Floats small(8);
  Floats large(500'000);
  std::vector<std::int32_t> whole(8);
  const auto list = [&](std::size_t first) {
    return std::vector{Buffer(small).slice(0, first), Buffer(small).slice(first, 8 - first)};
  };
  const auto reduce_in_place = [](Communicator& comm, Buffer data) {
    all_reduce(comm, data, data);
  };
  const std::map<std::string, std::function<void(Communicator&)>> ways = {
      {"op", [&](Communicator& comm) { odd ? barrier(comm) : reduce_in_place(comm, large); }},
      {"size", [&](Communicator& comm) { reduce_in_place(comm, odd ? large : small); }},
      {"type", [&](Communicator& comm) { reduce_in_place(comm, odd ? Buffer(whole) : small); }},
      {"root", [&](Communicator& comm) { broadcast(comm, small, small, odd ? 2 : 0); }},
      {"lists", [&](Communicator& comm) { all_reduce_coalesced(comm, list(odd ? 3 : 4)); }},
      {"splits",
       [&](Communicator& comm) {
         all_to_all_single(comm, Buffer(small).slice(0, odd ? 4 : 8),
                           Buffer(large).slice(0, odd ? 4 : 8));
       }},
      {"message", [&](Communicator& comm) {
         if (comm.rank() == 0) send(comm, large, 2);
         if (odd) recv(comm, small, 0);
         barrier(comm);
       }}};
  for (const auto& way : ways) {
    Communicator comm = *world.split(0);
    const std::string outcome = outcome_of([&] { way.second(comm); });
    require(outcome.starts_with("mismatch") && outcome.find("rank 2") != std::string::npos,
            way.first + ": " + outcome);
  }
  require_sum(world);
}

// Rank 3 is no neighbour of rank 0 in a barrier, so rank 0 must find it through the others.
void never_arrive() {
  Communicator patient = connect();
  Communicator comm = connect(patient.rank() == 0 ? kShortTimeout : 60s);
  if (comm.rank() == 3) pause();
  barrier(comm);
}

// The message arrives after its receive has failed, while another group keeps MPI going.
void arrive_late() {
  Communicator patient = connect();
  Communicator comm = connect(kShortTimeout);
  Floats data(300'000, static_cast<float>(comm.rank()));
  if (comm.rank() == 0) {
    const std::string outcome = outcome_of([&] { recv(comm, data, 1); });
    require(outcome.starts_with("timeout"), outcome);
  }
  barrier(patient);
  if (comm.rank() == 1) {
    const std::string outcome = outcome_of([&] { send(comm, data, 0); });
    require(outcome.starts_with("timeout"), outcome);
  }
  require_sum(patient);
  require(std::count(data.begin(), data.end(), comm.rank()) == std::ssize(data), "overwritten");
}

void be_interrupted() {
  Communicator comm = connect();
  Floats data(1);
  if (comm.rank() == 0) {
    std::signal(SIGALRM, [](int) { interrupt(); });
    ualarm(200'000, 0);
  }
  recv(comm, data, 1 - comm.rank());
}

void share_mpi() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  int any = 0;
  MPI_Request own = MPI_REQUEST_NULL;
  MPI_Irecv(&any, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &own);
  Communicator outlives_mpi = connect();
  require_sum(outlives_mpi);
  MPI_Send(&level, 1, MPI_INT, outlives_mpi.rank(), 0, MPI_COMM_WORLD);
  MPI_Wait(&own, MPI_STATUS_IGNORE);
  require(any == level, "the program received one of weft's messages");
  MPI_Finalize();
}

void share_single_threaded_mpi() {
  MPI_Init(nullptr, nullptr);
  std::atexit([] { MPI_Finalize(); });
  connect();
}

void pace() { Communicator({.backend = "mpi", .paced_link_bytes_per_s = 1e8}); }

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
  using namespace weft::test;
  const std::map<std::string, void (*)()> scenarios = {
      {"conform", conform},
      {"match_shm", match_shm},
      {"huge", send_past_2_gib},
      {"disagree", disagree},
      {"never_arrive", never_arrive},
      {"arrive_late", arrive_late},
      {"interrupt", be_interrupted},
      {"share", share_mpi},
      {"pace", pace},
      {"single_threaded", share_single_threaded_mpi}};
  if (argc != 2) return 2;
  report(outcome_of(scenarios.at(argv[1])));
}
