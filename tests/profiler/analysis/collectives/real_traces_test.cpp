#include <doctest/doctest.h>

#include <random>

#include "profiler/analysis/args.h"
#include "profiler/source/source.h"
#include "tests/profiler/analysis/collectives/job.h"
#include "tests/support/files.h"

namespace weft::analysis {
namespace {

std::optional<model::Run> open_shared(std::string_view name) {
  const auto path = test::shared_trace(name);
  if (!path) return std::nullopt;
  const test::TempDir folder;
  return source::open(path->string(), folder / "weft.db");
}

void check_dlrm(const Collectives& found) {
  std::vector<std::uint32_t> last_ranks;
  for (const Collective& collective : found.matched) {
    CHECK(collective.calls.size() == 8);
    last_ranks.push_back(collective.last_rank_index.value_or(kNoIndex));
  }
  CHECK(last_ranks == std::vector<std::uint32_t>{7, 7, 7, 7, 7, 5, 5, 4});
  CHECK(std::abs(found.wait_pct().value_or(0) - 96.5) < 1);
  // In the files, rank 7's step begins 7.51 ms after rank 1's.
  CHECK(found.late_ranks.at(0).rank_index == 7);
  CHECK(std::abs(found.late_ranks.at(0).brought_in_ns - 7510 * kUs) < 30 * kUs);
}

void check_gloo_call(const Collectives& found, const Call& call, const Fields& made) {
  std::string_view op = made.text("op");
  if (op == "all_gather_into_tensor") op = "all_gather";
  if (op == "reduce_scatter_tensor") op = "reduce_scatter";
  CHECK(op_name(call.op) == op);
  CHECK(call.in_elems == made.count("in_elems"));
  CHECK(call.out_elems == made.count("out_elems"));
  CHECK(call.bytes == count_product(std::max(made.count("in_elems"), made.count("out_elems")),
                                    made.count("elem_bytes")));
  if (op != "barrier") CHECK(call.dtype == made.text("dtype"));
  CHECK(call.peer == made.count(op == "broadcast" ? "root_in_group" : "peer"));
  CHECK(found.groups.at(call.group).name == made.text("group_name"));
  CHECK(found.matched[call.collective].is_complete);
  for (const bool in : {true, false}) {
    std::vector<std::int64_t> splits =
        parse_counts(made.text(in ? "in_split_elems" : "out_split_elems"));
    if (!splits.empty() && splits == std::vector(splits.size(), splits[0])) splits.clear();
    CHECK((in ? call.in_split_elems : call.out_split_elems) == splits);
  }
}

}  // namespace

TEST_CASE("dlrm-8rank names its late ranks, also with clocks up to 50 ms apart") {
  auto run = open_shared("dlrm-8rank");
  if (!run) return;
  const Collectives plain = collectives_of(*run);
  check_dlrm(plain);
  CHECK_FALSE(has_note(plain, "clocks_aligned"));
  std::mt19937 random(1);
  for (int trial = 0; trial < 30; ++trial) {
    CAPTURE(trial);
    std::vector<std::int64_t> shifts_ns;
    for (model::Rank& rank : run->ranks) {
      shifts_ns.push_back(static_cast<std::int64_t>(random() % 100'000'000) - 50'000'000);
      shift_clock(rank, shifts_ns.back());
    }
    const Collectives found = collectives_of(*run);
    check_dlrm(found);
    for (std::size_t rank = 0; rank < shifts_ns.size(); ++rank) {
      CHECK(std::abs(found.ranks[rank].clock_offset_ns + shifts_ns[rank] - shifts_ns[0]) <=
            found.ranks[rank].clock_error_ns);
      shift_clock(run->ranks[rank], -shifts_ns[rank]);
    }
  }
}

TEST_CASE("gloo4 gives back every call that the job made, and its sleeping rank") {
  auto run = open_shared("gloo4/kineto");
  const auto calls_file = test::shared_trace("gloo4/calls.json");
  if (!run || !calls_file) return;
  bool one_host = true;
  SUBCASE("on one host") {}
  SUBCASE("as if on hosts whose clocks differ") {
    one_host = false;
    for (model::Rank& rank : run->ranks) {
      rank.attributes.erase("host");
      shift_clock(rank, std::int64_t{15'000'000} * *rank.number);
    }
  }
  const Collectives found = collectives_of(*run);
  CHECK(has_note(found, "inferred_groups"));
  const Fields ranks(Fields(test::read_file(*calls_file)).text("ranks"));
  REQUIRE(ranks.size() == 4);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const Fields made(Fields(ranks.item(rank)).text("collectives"));
    REQUIRE(found.ranks[rank].calls.size() == made.size());
    for (std::size_t call = 0; call < made.size(); ++call) {
      CAPTURE(rank);
      CAPTURE(call);
      check_gloo_call(found, found.ranks[rank].calls[call], Fields(made.item(call)));
    }
  }
  const Collective& planted = found.matched.at(found.ranks[0].calls.at(13).collective);
  CHECK(planted.bytes == 4096 * 4);
  CHECK(planted.last_rank_index == 2U);
  if (one_host) CHECK(std::abs(planted.late_ns - 5500 * kUs) <= 300 * kUs);
}

TEST_CASE("in traces of each kind, every communication event is in one named call") {
  for (const char* name : {"ddp-collective-args", "b200-symm-mem", "sampled-2of128",
                           "nsys-2gpu-before", "jax-tpu-2dev", "gloo-cpu-only"}) {
    CAPTURE(name);
    const auto run = open_shared(name);
    if (!run) return;
    const Analysis analysis(*run);
    const RankViews& ranks = analysis.ranks().views();
    const Collectives& found = *analysis.collectives();
    CHECK(found.bubble_ns == 0);  // None of them has a pipeline.
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      std::ptrdiff_t events = 0;
      for (const Call& call : found.ranks[rank].calls) {
        CHECK(std::string(op_name(call.op)) != "unknown");
        CHECK(call.wait_ns.value_or(0) <= call.busy_ns);
        events += std::ssize(call.events);
      }
      CHECK(events ==
            std::count(ranks[rank].work.begin(), ranks[rank].work.end(), Work::kCommunication));
    }
  }
}

}  // namespace weft::analysis
