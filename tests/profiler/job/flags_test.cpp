#include "profiler/job/flags.h"

#include <doctest/doctest.h>

#include "weft/error.h"

namespace weft::job {
namespace {

TEST_CASE("rates tell bits from bytes, and need a unit") {
  CHECK(parse_rate("--link", "500MB/s") == 5e8);
  CHECK(parse_rate("--link", "10Gbit/s") == 1.25e9);
  CHECK(parse_rate("--link", "2 MiB/s") == 2'097'152);
  CHECK(format_rate(1.25e9) == "1.25 GB/s");
  for (const char* bad : {"500", "MB/s", "0MB/s", "-1GB/s", "nanGB/s", "1e99B/s"}) {
    CHECK_THROWS_AS(parse_rate("--link", bad), Error);
  }
}

TEST_CASE("the ranks' words hold what was given, and keep the operand from passing for a flag") {
  using Words = std::vector<std::string>;
  Flags flags{
      "replay", "job", {{"-n,--iters", "N"}, {"--gaps", "", "", "", true}, {"--seed", "N"}}};
  flags.set("-n", "3");
  CHECK(flags.words() == Words{"replay", "job", "--iters", "3", "--gaps"});
  flags.operand = "-job";
  CHECK(flags.words() == Words{"replay", "--iters", "3", "--gaps", "--", "-job"});
}

}  // namespace
}  // namespace weft::job
