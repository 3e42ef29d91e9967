#include "profiler/bench/results.h"

#include <doctest/doctest.h>

namespace weft::bench {

TEST_CASE("overlap efficiency is unknown where noise could have made it") {
  const auto efficiency = [](double fused_us, double noise_us) {
    Result result;
    result.of(Form::kGemmAlone) = {.time_us = 100, .noise_us = noise_us};
    result.of(Form::kUnfused) = {.time_us = 150, .noise_us = noise_us};
    result.of(Form::kFused) = {.time_us = fused_us, .noise_us = noise_us};
    return result.overlap_efficiency();
  };
  CHECK(efficiency(110, 1).value_or(0) == doctest::Approx(0.8));
  CHECK(efficiency(175, 1).value_or(0) == doctest::Approx(-0.5));
  CHECK(!efficiency(110, 20));
  CHECK(!efficiency(85, 1));  // 1.3
}

}  // namespace weft::bench
