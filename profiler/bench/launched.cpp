#include "profiler/bench/launched.h"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "profiler/bench/clocks.h"
#include "profiler/bench/rank.h"
#include "profiler/bench/steps.h"
#include "profiler/spool/format.h"
#include "weft/collectives.h"
#include "weft/point_to_point.h"

namespace weft::bench {
namespace {

namespace fs = std::filesystem;

/// Brings the ranks' spools and clock offsets into rank 0's session. The calls are collective.
class TraceGatherer {
 public:
  explicit TraceGatherer(const record::Session& session) : session_(session) {}

  void start(Communicator& comm) {
    const Step step("comparing clocks");
    link_spool_if_near(comm);
    int rank = 0;
    for (const readers::ClockSample& sample : compare_clocks(comm)) {
      offsets_[rank++] = {sample, sample};
    }
  }

  void gather(Communicator& comm, bool is_last) {
    int rank = 0;
    for (const readers::ClockSample& sample : compare_clocks(comm)) offsets_[rank++].end = sample;
    if (comm.rank() != 0) send_text(comm, own_spool_bytes(), 0);
    for (int peer = 1; comm.rank() == 0 && peer < comm.size(); ++peer) {
      const std::string bytes = receive_text(comm, peer);
      // After a fault a link reaches further, but over NFS it may lag behind what was sent.
      std::error_code ignored;
      const bool is_linked = fs::hard_link_count(spool_path(session_.folder(), peer), ignored) == 2;
      if (is_last || !is_linked) store_spool(peer, bytes);
    }
    barrier(comm);
  }

  const readers::ClockOffsets& offsets() const { return offsets_; }

 private:
  static fs::path spool_path(const fs::path& folder, int rank) {
    return folder / fmt::format("rank-{}{}", rank, spool::kExtension);
  }

  // Where a rank sees rank 0's folder, a hard link lets rank 0 read its spool even if it is killed.
  void link_spool_if_near(Communicator& comm) const {
    for (int peer = 1; comm.rank() == 0 && peer < comm.size(); ++peer) {
      send_text(comm, session_.folder(), peer);
    }
    if (comm.rank() == 0) return;
    const fs::path link = spool_path(receive_text(comm, 0), comm.rank());
    std::error_code out_of_reach;
    for (const fs::path& spool : session_.spools()) fs::create_hard_link(spool, link, out_of_reach);
  }

  // One process writes one spool, or none if it could not be captured.
  std::string own_spool_bytes() const {
    const std::vector<fs::path> spools = session_.spools();
    std::ostringstream bytes;
    if (!spools.empty()) bytes << std::ifstream(spools.front(), std::ios::binary).rdbuf();
    return bytes.str();
  }

  void store_spool(int rank, const std::string& bytes) const {
    if (bytes.empty()) return;
    const fs::path path = spool_path(session_.folder(), rank);
    std::error_code ignored;
    fs::remove(path, ignored);  // Writing through a link would ruin that rank's own spool.
    std::ofstream file(path, std::ios::binary);
    if (file << bytes << std::flush) return;
    throw Error(ErrorCode::kSystem,
                fmt::format("rank 0 cannot keep rank {}'s trace in {}. Free some space, or set "
                            "TMPDIR.",
                            rank, session_.folder().string()));
  }

  const record::Session& session_;
  readers::ClockOffsets offsets_;
};

std::optional<Error> error_from(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

bool holds_on_all_ranks(Communicator& comm, bool holds) {
  std::array<std::int32_t, 1> flag = {holds ? 1 : 0};
  all_reduce(comm, flag, flag, {.op = ReduceOp::kMin});
  return flag[0] == 1;
}

}  // namespace

void send_text(Communicator& comm, const std::string& text, int peer) {
  const std::array size = {std::ssize(text)};
  send(comm, size, peer);
  send(comm, {text.data(), text.size(), DType::kUInt8}, peer);
}

std::string receive_text(Communicator& comm, int peer) {
  std::array<std::int64_t, 1> size{};
  recv(comm, size, peer);
  std::string text(size[0], '\0');
  recv(comm, {text.data(), text.size(), DType::kUInt8}, peer);
  return text;
}

std::optional<JobOutcome> join_launched_job(const LaunchedJob& job, const LaunchedBody& body) {
  const bool is_first = job.member.rank == 0;
  const std::optional<Error> refusal = is_first ? error_from(job.precondition) : std::nullopt;
  const Capture capture = choose_capture(job.capture);
  const record::Session session;
  if (capture == Capture::kOwn) session.capture_this_process();

  TraceGatherer gatherer(session);
  std::ostringstream output;
  const auto failure = run_as_rank(job.member, job.options, [&](Communicator& comm) {
    if (!holds_on_all_ranks(comm, !refusal)) return;
    if (job.capture) gatherer.start(comm);
    const auto checkpoint = [&] {
      if (job.capture) gatherer.gather(comm, false);
    };
    body(comm, output, checkpoint);
    if (job.capture) gatherer.gather(comm, true);
  });
  if (refusal) throw Error(*refusal);
  if (failure && (!is_first || failure->code() == ErrorCode::kInvalidArgument))
    throw Error(*failure);
  if (!is_first) return std::nullopt;

  model::Run run =
      assemble_run(session, gatherer.offsets(), job.member.ranks, capture, failure.has_value());
  // These spools are always read before their processes exit.
  std::erase_if(run.warnings, [](const auto& warning) { return warning.code == "cut_short"; });
  return JobOutcome{std::move(run), output.str(), failure};
}

}  // namespace weft::bench
