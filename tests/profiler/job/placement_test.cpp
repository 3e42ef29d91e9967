#include "profiler/job/placement.h"

#include <doctest/doctest.h>

namespace weft::job {
namespace {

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
}  // namespace weft::job
