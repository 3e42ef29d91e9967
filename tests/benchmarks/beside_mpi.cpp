// Times weft's shm collectives and Open MPI's own, in turns, in the processes of one mpirun.
// Prints "case bytes mpi_us weft_us" for each size; beside_mpi.py runs it and sums up.

#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

#include "weft/weft.h"

namespace {

using Clock = std::chrono::steady_clock;
using Action = std::function<void()>;

constexpr std::size_t kLargestBytes = std::size_t{64} << 20U;
constexpr int kRounds = 9;

struct Contender {
  weft::Buffer rewritten;
  Action call;
};

// The slowest rank's mean. Inputs are rewritten before each call, off the clock, as a model would:
// otherwise the peers' caches would hold them already.
double batch_us(const Contender& contender, int calls) {
  MPI_Barrier(MPI_COMM_WORLD);
  Clock::duration total{};
  for (int call = -1; call < calls; ++call) {
    std::fill_n(static_cast<float*>(contender.rewritten.data), contender.rewritten.count,
                static_cast<float>(call % 7));
    const auto start = Clock::now();
    contender.call();
    if (call >= 0) total += Clock::now() - start;
  }
  double mean_us = std::chrono::duration<double, std::micro>(total).count() / calls;
  MPI_Allreduce(MPI_IN_PLACE, &mean_us, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return mean_us;
}

class Race {
 public:
  explicit Race(std::string only) : only_(std::move(only)) {}

  void run_size(std::size_t bytes) {
    const std::size_t count = bytes / sizeof(float);
    const weft::Buffer in = weft::Buffer(in_).slice(0, count);
    const weft::Buffer out = weft::Buffer(out_).slice(0, count);
    const weft::Buffer shared = symmetric_.local().slice(0, count);
    const auto mpi_all_reduce = [&](const void* from, void* to) {
      MPI_Allreduce(from, to, static_cast<int>(count), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    };
    const Contender mpi_in_place{in, [&] { mpi_all_reduce(MPI_IN_PLACE, in.data); }};
    compare("all_reduce", bytes, {in, [&] { mpi_all_reduce(in.data, out.data); }},
            {in, [&] { weft::all_reduce(comm_, in, out); }});
    compare("all_reduce_in_place", bytes, mpi_in_place,
            {in, [&] { weft::all_reduce(comm_, in, in); }});
    compare("all_reduce_symmetric", bytes, mpi_in_place,
            {shared, [&] { weft::all_reduce(comm_, shared, shared); }});
    if (count % comm_.size() == 0) run_parted(in, out);
  }

  // Both contenders are weft's: the first takes the place of MPI.
  void run_coalesced() {
    constexpr std::size_t kBuffers = 256;
    constexpr std::size_t kCount = 256;
    // With gaps, as separate tensors have.
    const weft::Buffer all = weft::Buffer(in_).slice(0, kBuffers * (kCount + 16));
    std::vector<weft::Buffer> list(kBuffers);
    for (std::size_t i = 0; i < kBuffers; ++i) list[i] = all.slice(i * (kCount + 16), kCount);
    const auto one_by_one = [&] {
      for (const weft::Buffer& buffer : list) weft::all_reduce(comm_, buffer, buffer);
    };
    compare("coalesced", kBuffers * kCount * sizeof(float), {all, one_by_one},
            {all, [&] { weft::all_reduce_coalesced(comm_, list); }});
  }

 private:
  void run_parted(weft::Buffer in, weft::Buffer out) {
    const int each = static_cast<int>(in.count) / comm_.size();
    const weft::Buffer in_part = in.slice(0, each);
    const auto mpi_gather = [&] {
      MPI_Allgather(in.data, each, MPI_FLOAT, out.data, each, MPI_FLOAT, MPI_COMM_WORLD);
    };
    const auto mpi_scatter = [&] {
      MPI_Reduce_scatter_block(in.data, out.data, each, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    };
    const auto mpi_swap = [&] {
      MPI_Alltoall(in.data, each, MPI_FLOAT, out.data, each, MPI_FLOAT, MPI_COMM_WORLD);
    };
    compare("all_gather", in.bytes(), {in_part, mpi_gather},
            {in_part, [&] { weft::all_gather(comm_, in_part, out); }});
    compare("reduce_scatter", in.bytes(), {in, mpi_scatter},
            {in, [&] { weft::reduce_scatter(comm_, in, out.slice(0, each)); }});
    compare("all_to_all_single", in.bytes(), {in, mpi_swap},
            {in, [&] { weft::all_to_all_single(comm_, in, out); }});
  }

  void compare(const char* name, std::size_t bytes, const Contender& mpi, const Contender& weft) {
    if (!std::string_view(name).starts_with(only_)) return;
    const auto calls =
        static_cast<int>(std::clamp<std::size_t>(kLargestBytes / 16 / bytes, 2, 300));
    std::vector<double> mpi_us(kRounds);
    std::vector<double> weft_us(kRounds);
    for (int round = 0; round < kRounds; ++round) {
      mpi_us[round] = batch_us(mpi, calls);
      weft_us[round] = batch_us(weft, calls);
    }
    std::sort(mpi_us.begin(), mpi_us.end());
    std::sort(weft_us.begin(), weft_us.end());
    if (comm_.rank() != 0) return;
    fmt::print("{} {} {:.4f} {:.4f}\n", name, bytes, mpi_us[kRounds / 2], weft_us[kRounds / 2]);
  }

  std::string only_;
  weft::Communicator comm_;
  std::vector<float> in_ = std::vector<float>(kLargestBytes / sizeof(float));
  std::vector<float> out_ = in_;
  weft::SymmetricBuffer symmetric_{comm_, in_.size(), weft::DType::kFloat32};
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    Race race(argc > 1 ? argv[1] : "");
    for (std::size_t bytes = 8; bytes <= kLargestBytes; bytes *= 2) race.run_size(bytes);
    race.run_coalesced();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
