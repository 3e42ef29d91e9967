#include "profiler/bench/settings.h"

#include <doctest/doctest.h>

#include "profiler/bench/placement.h"
#include "profiler/bench/results.h"
#include "profiler/bench/units.h"
#include "weft/error.h"

namespace weft::bench {
namespace {

using Sizes = std::vector<std::int64_t>;

Sizes sizes_of(const Flags& flags) {
  Sizes sizes;
  for (const Point& point : make_settings(flags).points) sizes.push_back(point.bytes);
  return sizes;
}

TEST_CASE("sweeps step and round as in nccl-tests") {
  CHECK(sizes_of({.op = "all_reduce"}) == Sizes{33'554'432});
  CHECK(sizes_of({.op = "all_reduce", .max_bytes = "1K"}) == Sizes{1024});
  CHECK(sizes_of({.op = "all_reduce", .min_bytes = "6", .max_bytes = "2M"}) == Sizes{4, 1'048'580});
  CHECK(sizes_of({.op = "all_gather",
                  .ranks = "3",
                  .min_bytes = "8",
                  .max_bytes = "1K",
                  .step_factor = "8"}) == Sizes{0, 48, 480});
}

TEST_CASE("a fused op's size is that of the matrix that travels") {
  CHECK(sizes_of({.op = "all_gather_matmul", .shape = "4,3,5"}) == Sizes{80});
  CHECK(sizes_of({.op = "matmul_reduce_scatter", .dtype = "half", .shape = "4,3,5"}) == Sizes{24});
}

TEST_CASE("an uneven all-to-all's size is the most that a rank sends or receives") {
  // Rank 0 receives 3 of every 6 parts sent: 2 x 128 elements. Then one pair carries everything.
  CHECK(sizes_of({.op = "all_to_all", .max_bytes = "1K", .splits = "3,1"}) == Sizes{1024});
  CHECK(sizes_of({.op = "all_to_all", .max_bytes = "1K", .splits = "0,1,0,0"}) == Sizes{1024});
  CHECK(sizes_of({.op = "all_to_all", .max_bytes = "32", .splits = "1,1,1,2"}) == Sizes{28});
}

TEST_CASE("`all` takes what the op can do, and cycles repeat it") {
  const auto rows = [](const char* op) {
    return sizes_of({.op = op, .dtype = "all", .reduce_op = "all", .root = "all", .cycles = "3"})
        .size();
  };
  CHECK(rows("reduce") == 8 * 5 * 2 * 3);
  CHECK(rows("all_gather") == 8 * 3);
  CHECK(rows("matmul_reduce_scatter") == 4 * 2 * 3);
}

TEST_CASE("fusing pays from the M after its last loss") {
  const auto pays_from = [](const std::vector<double>& fused_us) {
    std::vector<Result> results(fused_us.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i].point.shape.m = 32 << i;
      results[i].of(Form::kUnfused).time_us = 100;
      results[i].of(Form::kFused).time_us = fused_us[i];
    }
    return fusing_pays_from(results);
  };
  CHECK(pays_from({90, 110, 90, 80}) == 128);
  CHECK(pays_from({90, 80}) == 32);
  CHECK(pays_from({90, 99}) == std::nullopt);
}

TEST_CASE("rates tell bits from bytes, and need a unit") {
  CHECK(parse_rate("--link", "500MB/s") == 5e8);
  CHECK(parse_rate("--link", "10Gbit/s") == 1.25e9);
  CHECK(parse_rate("--link", "2 MiB/s") == 2'097'152);
  CHECK(format_rate(1.25e9) == "1.25 GB/s");
  for (const char* bad : {"500", "MB/s", "0MB/s", "-1GB/s", "nanGB/s", "1e99B/s"}) {
    CHECK_THROWS_AS(parse_rate("--link", bad), Error);
  }
}

TEST_CASE("bus bandwidth has nccl-tests' factors") {
  Result result{.point = {.bytes = 8000}};
  result.of(Form::kOutOfPlace).time_us = 2;
  const auto busbw = [&](const char* op) {
    return result.busbw_gbps(Form::kOutOfPlace, make_settings({.op = op, .ranks = "4"}));
  };
  CHECK(result.algbw_gbps(Form::kOutOfPlace) == 4);
  CHECK(busbw("all_reduce") == 6);
  CHECK(busbw("all_gather") == 3);
  CHECK(busbw("reduce_scatter") == 3);
  CHECK(busbw("all_to_all") == 3);
  for (const char* op : {"broadcast", "reduce", "sendrecv"}) CHECK(busbw(op) == 4);
}

TEST_CASE("overlap efficiency is negative if fusing hurt, and unknown within the noise") {
  const auto efficiency = [](double unfused_us, double fused_us) {
    Result result;
    result.of(Form::kGemmAlone).time_us = 100;
    result.of(Form::kUnfused).time_us = unfused_us;
    result.of(Form::kFused).time_us = fused_us;
    return result.overlap_efficiency();
  };
  CHECK(efficiency(140, 110) == 0.75);
  CHECK(efficiency(140, 160) == -0.5);
  CHECK(efficiency(104, 100) == std::nullopt);
}

TEST_CASE("ranks are pinned to whole cores, and only if there are enough") {
  const std::vector<Core> cores = {{0, 4}, {1, 5}, {2, 6}, {3, 7}};
  CHECK(cpus_for_rank(cores, 0, 1) == std::vector{0, 4, 1, 5});
  CHECK(cpus_for_rank(cores, 1, 2) == std::vector{2, 6, 3, 7});
  CHECK(cpus_for_rank(cores, 2, 3) == std::vector{2, 6});
  // Rank 0 with a GPU on the second socket, and with one whose socket is not known.
  CHECK(cpus_for_rank(cores_in_list(cores, "2-3,6-7"), 0, 2) == std::vector{2, 6});
  CHECK(cpus_for_rank(cores_in_list(cores, "1,3,5,7"), 1, 2) == std::vector{3, 7});
  CHECK(cores_in_list(cores, "") == cores);
  CHECK(cpus_for_rank(cores, 0, 5).empty());
}

}  // namespace
}  // namespace weft::bench
