#include "profiler/bench/settings.h"

#include <doctest/doctest.h>

#include "profiler/bench/flags.h"
#include "profiler/bench/results.h"

namespace weft::bench {
namespace {

using Sizes = std::vector<std::int64_t>;

using Given = std::vector<std::pair<const char*, const char*>>;

Settings settings_for(const char* op, const Given& given) {
  job::Flags flags = make_flags(op);
  for (const auto& [name, text] : given) flags.set(name, text);
  return make_settings(flags);
}

Sizes sizes_of(const char* op, const Given& given) {
  Sizes sizes;
  for (const Point& point : settings_for(op, given).points) sizes.push_back(point.bytes);
  return sizes;
}

TEST_CASE("sweeps step and round as in nccl-tests") {
  CHECK(sizes_of("all_reduce", {}) == Sizes{33'554'432});
  CHECK(sizes_of("all_reduce", {{"-e", "1K"}}) == Sizes{1024});
  CHECK(sizes_of("all_reduce", {{"-b", "6"}, {"-e", "2M"}}) == Sizes{4, 1'048'580});
  CHECK(sizes_of("all_gather", {{"--ranks", "3"}, {"-b", "8"}, {"-e", "1K"}, {"-f", "8"}}) ==
        Sizes{0, 48, 480});
}

TEST_CASE("a fused op's size is that of the matrix that travels") {
  CHECK(sizes_of("all_gather_matmul", {{"--shape", "4,3,5"}}) == Sizes{80});
  CHECK(sizes_of("matmul_reduce_scatter", {{"-d", "half"}, {"--shape", "4,3,5"}}) == Sizes{24});
}

TEST_CASE("an uneven all-to-all's size is the most that a rank sends or receives") {
  // Rank 0 receives 3 of every 6 parts sent: 2 x 128 elements. Then one pair carries everything.
  CHECK(sizes_of("all_to_all", {{"-e", "1K"}, {"--splits", "3,1"}}) == Sizes{1024});
  CHECK(sizes_of("all_to_all", {{"-e", "1K"}, {"--splits", "0,1,0,0"}}) == Sizes{1024});
  CHECK(sizes_of("all_to_all", {{"-e", "32"}, {"--splits", "1,1,1,2"}}) == Sizes{28});
}

TEST_CASE("`all` takes what the op can do, and cycles repeat it") {
  const auto rows = [](const char* op) {
    return sizes_of(op, {{"-d", "all"}, {"-o", "all"}, {"-r", "all"}, {"-N", "3"}}).size();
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

TEST_CASE("bus bandwidth has nccl-tests' factors") {
  Result result{.point = {.bytes = 8000}};
  result.of(Form::kOutOfPlace).time_us = 2;
  const auto busbw = [&](const char* op) {
    return result.busbw_gbps(Form::kOutOfPlace, settings_for(op, {{"--ranks", "4"}}));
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

}  // namespace
}  // namespace weft::bench
