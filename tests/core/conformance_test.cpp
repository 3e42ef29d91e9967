#include <doctest/doctest.h>

#include "tests/conformance/checks.h"
#include "tests/conformance/ranks.h"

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

TEST_CASE("a paced link changes no result") {
  conform(RankKind::kThread, 4, [](Options& options) { options.paced_link_bytes_per_s = 2e8; });
}

}  // namespace
}  // namespace weft::test
