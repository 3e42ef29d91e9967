#include "profiler/import/pipeline.h"

#include <doctest/doctest.h>

#include <future>
#include <numeric>
#include <stdexcept>
#include <vector>

using weft::readers::OrderedStep;
using weft::readers::ParallelStep;
using weft::readers::run_pipeline;

TEST_CASE("a pipeline finishes its steps in order on any number of threads") {
  std::vector<int> expected(500);
  std::iota(expected.begin(), expected.end(), 0);
  for (const std::size_t threads : {1, 2, 7}) {
    std::vector<int> finished;
    int next = 0;
    run_pipeline(threads, [&]() -> ParallelStep {
      if (next == 500) return {};
      return
          [&, step = next++]() -> OrderedStep { return [&, step] { finished.push_back(step); }; };
    });
    CHECK(finished == expected);
  }
}

TEST_CASE("a pipeline throws the error that is first in order, and stops an endless supply") {
  std::promise<void> second_failed;
  int next = 0;
  const auto supply = [&]() -> ParallelStep {
    return [&, step = next++]() -> OrderedStep {
      if (step == 2) second_failed.set_value();  // On the thread that step 1 has left.
      if (step > 0) throw std::runtime_error("later");
      second_failed.get_future().wait();
      throw std::runtime_error("first");
    };
  };
  CHECK_THROWS_WITH(run_pipeline(2, supply), "first");
}
