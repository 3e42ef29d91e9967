#include <doctest/doctest.h>

#include <sched.h>

#include <algorithm>
#include <numeric>

#include "tests/conformance/checks.h"
#include "tests/core/outcomes.h"

namespace weft::test {
namespace {

void conform(RankKind kind, int ranks, const std::function<void(Options&)>& adjust = {}) {
  CAPTURE(ranks);
  for (const conformance::Check& check : conformance::all_checks()) {
    INFO(std::string(check.name));
    const auto body = [&](Communicator& comm) {
      conformance::Rig rig(comm, 100 * ranks + static_cast<int>(kind) + (adjust ? 10 : 0));
      check.run(rig);
    };
    CHECK(failures(run_ranks(kind, ranks, body, adjust)) == "");
  }
}

TEST_CASE("every op matches its reference between processes") {
  for (const int ranks : {1, 2, 3, 4, 8}) conform(RankKind::kProcess, ranks);
}

TEST_CASE("every op matches its reference between threads") {
  for (const int ranks : {2, 5, 6, 7}) conform(RankKind::kThread, ranks);
}

// Element i is i + rank, so one that is staged in the wrong place shows.
void reduce_ragged_list(Communicator& comm) {
  std::vector<int> values(150'000);
  std::iota(values.begin(), values.end(), comm.rank());
  const Buffer all(values);
  std::vector<Buffer> list;
  std::size_t used = 0;
  for (std::size_t entry = 0; entry < 300; ++entry) {
    list.push_back(all.slice(used, entry % 7 == 0 ? 0 : entry * 37 % 701));
    used += list.back().count;
  }
  all_reduce_coalesced(comm, list);
  const Buffer rest = all.slice(used, all.count - used);
  all_reduce(comm, rest, rest, {.algorithm = AllReduceAlgorithm::kOneShot});
  const int ranks = comm.size();
  for (int i = 0; i < std::ssize(values); ++i) {
    if (values[i] != ranks * i + ranks * (ranks - 1) / 2) require(false, std::to_string(i));
  }
}

TEST_CASE("a ragged list and a single buffer are reduced over many pieces") {
  for (const int ranks : {1, 2, 3}) {
    CHECK(failures(run_ranks(RankKind::kThread, ranks, reduce_ragged_list)) == "");
  }
}

// Element i of the part from rank r to rank t is a number of its own, and the parts are uneven.
void move_much(Communicator& comm) {
  const auto count = [](int from, int to) {
    return from == 1 && to == 0 ? 600'001U : 70'001U * to;
  };
  const auto part = [](int from, int to, std::size_t elements) {
    std::vector<std::int64_t> values(elements);
    std::iota(values.begin(), values.end(), std::int64_t{from * 8 + to} << 32U);
    return values;
  };
  const int rank = comm.rank();
  std::vector<std::vector<std::int64_t>> sent(comm.size());
  std::vector<std::vector<std::int64_t>> received(comm.size());
  for (int peer = 0; peer < comm.size(); ++peer) {
    sent[peer] = part(rank, peer, count(rank, peer));
    received[peer].resize(count(peer, rank));
  }
  all_to_all(comm, std::vector<ConstBuffer>(sent.begin(), sent.end()),
             std::vector<Buffer>(received.begin(), received.end()));
  constexpr std::size_t kGathered = 550'003;
  std::vector<std::int64_t> all(kGathered * comm.size());
  all_gather(comm, part(rank, 0, kGathered), all);
  for (int peer = 0; peer < comm.size(); ++peer) {
    require(received[peer] == part(peer, rank, count(peer, rank)), "all_to_all");
    require(std::ranges::equal(std::span(all).subspan(peer * kGathered, kGathered),
                               part(peer, 0, kGathered)),
            "all_gather");
  }
}

TEST_CASE("large calls are right among ranks that share one core") {
  cpu_set_t core{};
  CPU_SET(sched_getcpu(), &core);
  const auto pin = [&core](Options& /*options*/) { sched_setaffinity(0, sizeof(core), &core); };
  for (const int ranks : {2, 3}) {
    CHECK(failures(run_ranks(RankKind::kProcess, ranks, move_much, pin)) == "");
  }
}

TEST_CASE("a paced link changes no result") {
  conform(RankKind::kThread, 4, [](Options& options) { options.paced_link_bytes_per_s = 2e8; });
}

}  // namespace
}  // namespace weft::test
