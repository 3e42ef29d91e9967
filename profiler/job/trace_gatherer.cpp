#include "profiler/job/trace_gatherer.h"

#include <fmt/format.h>

#include <fstream>
#include <limits>
#include <sstream>

#include "profiler/job/rank.h"
#include "profiler/spool/format.h"
#include "weft/error.h"
#include "weft/point_to_point.h"

namespace weft::job {
namespace {

namespace fs = std::filesystem;

/// Only the shortest is believed, so there must be enough for one to meet no delay.
constexpr int kRoundTrips = 32;

// On Linux this is CLOCK_MONOTONIC, as in spools.
std::int64_t monotonic_now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

readers::ClockSample ask_the_time(Communicator& comm, int peer) {
  readers::ClockSample best{.error_ns = std::numeric_limits<std::int64_t>::max()};
  std::array<std::int64_t, 1> peer_ns{};
  for (int trip = 0; trip < kRoundTrips; ++trip) {
    const std::int64_t asked_ns = monotonic_now_ns();
    send(comm, peer_ns, peer);
    recv(comm, peer_ns, peer);
    const std::int64_t half_ns = (monotonic_now_ns() - asked_ns + 1) / 2;
    if (half_ns < best.error_ns) best = {peer_ns[0], asked_ns + half_ns - peer_ns[0], half_ns};
  }
  return best;
}

void tell_the_time(Communicator& comm) {
  std::array<std::int64_t, 1> now_ns{};
  for (int trip = 0; trip < kRoundTrips; ++trip) {
    recv(comm, now_ns, 0);
    now_ns[0] = monotonic_now_ns();
    send(comm, now_ns, 0);
  }
}

fs::path spool_path(const fs::path& folder, int rank) {
  return folder / fmt::format("rank-{}{}", rank, spool::kExtension);
}

}  // namespace

void TraceGatherer::compare_clocks(Communicator& comm) {
  if (comm.rank() != 0) return tell_the_time(comm);
  offsets_[0] = {};
  for (int peer = 1; peer < comm.size(); ++peer) {
    const readers::ClockSample sample = ask_the_time(comm, peer);
    offsets_.insert({peer, {.start = sample}}).first->second.end = sample;
  }
}

void TraceGatherer::start(Communicator& comm) {
  const Stage stage("comparing clocks");
  const fs::path folder = scatter_text(comm, [&](int /*rank*/) { return session_.folder(); });
  // Where a rank sees rank 0's folder, a hard link lets rank 0 read its spool even if it is killed.
  for (const fs::path& spool : session_.spools()) {
    std::error_code out_of_reach;
    if (comm.rank() != 0)
      fs::create_hard_link(spool, spool_path(folder, comm.rank()), out_of_reach);
  }
  compare_clocks(comm);
}

void TraceGatherer::gather(Communicator& comm, bool is_last) {
  compare_clocks(comm);
  std::ostringstream own;
  // One process writes one spool, or none if it could not be captured.
  if (const std::vector<fs::path> spools = session_.spools(); comm.rank() != 0 && !spools.empty()) {
    own << std::ifstream(spools.front(), std::ios::binary).rdbuf();
  }
  gather_text(comm, std::move(own).str(), [&](int rank, const std::string& bytes) {
    const fs::path path = spool_path(session_.folder(), rank);
    std::error_code ignored;
    // After a fault a link reaches further, but over NFS it may lag behind what was sent.
    if (bytes.empty() || (!is_last && fs::hard_link_count(path, ignored) == 2)) return;
    fs::remove(path, ignored);  // Writing through a link would ruin that rank's own spool.
    if (std::ofstream(path, std::ios::binary) << bytes << std::flush) return;
    throw Error(ErrorCode::kSystem,
                fmt::format("rank 0 cannot keep rank {}'s trace in {}. Free some space, or set "
                            "TMPDIR.",
                            rank, session_.folder().string()));
  });
}

}  // namespace weft::job
