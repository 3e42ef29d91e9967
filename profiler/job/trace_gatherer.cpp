#include "profiler/job/trace_gatherer.h"

#include <fmt/format.h>

#include <fstream>
#include <limits>

#include "profiler/job/rank.h"
#include "profiler/spool/format.h"
#include "weft/collectives.h"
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

/// In pieces, and then an empty one.
void send_spool(Communicator& comm, const std::vector<fs::path>& spools) {
  std::array<bool, 1> is_wanted{};
  recv(comm, is_wanted, 0);
  if (!is_wanted[0]) return;
  std::ifstream file(spools.empty() ? fs::path() : spools.front(), std::ios::binary);
  std::string piece(spool::kMaxChunkBytes, '\0');
  do {
    piece.resize(file.read(piece.data(), std::ssize(piece)).gcount());
    send_text(comm, piece, 0);
  } while (!piece.empty());
}

/// Under another name at first, since a fault on the way must not cost the earlier copy, and
/// writing through a link would ruin that rank's own spool.
void receive_spool(Communicator& comm, int rank, const fs::path& path) {
  std::string piece = receive_text(comm, rank);
  if (piece.empty()) return;
  const fs::path draft = fs::path(path).replace_extension(".tmp");
  std::ofstream file(draft, std::ios::binary);
  for (; !piece.empty(); piece = receive_text(comm, rank)) file << piece;
  std::error_code error;
  if (file.flush()) fs::rename(draft, path, error);
  if (file && !error) return;
  throw Error(
      ErrorCode::kSystem,
      fmt::format("rank 0 cannot keep rank {}'s trace in {}. Free some space, or set TMPDIR.", rank,
                  path.parent_path().string()));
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
  // One process writes one spool, or none if it could not be captured.
  if (comm.rank() != 0) send_spool(comm, session_.spools());
  for (int rank = 1; comm.rank() == 0 && rank < comm.size(); ++rank) {
    const fs::path path = spool_path(session_.folder(), rank);
    std::error_code ignored;
    // After a fault a link reaches further, but over NFS it may lag behind what was sent.
    const bool is_wanted = is_last || fs::hard_link_count(path, ignored) != 2;
    send(comm, std::array{is_wanted}, rank);
    if (is_wanted) receive_spool(comm, rank, path);
  }
  barrier(comm);
}

}  // namespace weft::job
