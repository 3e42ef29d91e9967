// One rank of the tests across hosts: `host_rank BACKEND conform|store|lose_node2`. It writes its
// host and "ok", or the error that ended it, to the file rank-N.

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "tests/conformance/checks.h"
#include "tests/conformance/file_store.h"

namespace weft::test {
namespace {

void conform(const std::string& backend) {
  Communicator comm({.backend = backend, .timeout = std::chrono::seconds(60)});
  for (const conformance::Check& check : conformance::all_checks()) {
    conformance::Rig rig(comm, 11);
    check.run(rig);
  }
}

// As PyTorch makes groups. The second has no rank on MASTER_ADDR's host.
void meet_in_store(const std::string& backend, const Membership& own) {
  for (int first = 0; first <= std::min(own.rank, 1); ++first) {
    Communicator comm({.backend = backend,
                       .timeout = std::chrono::seconds(60),
                       .membership = Membership{own.rank - first, own.ranks - first},
                       .store = std::make_shared<FileStore>(fmt::format("store-{}", first))});
    conformance::Rig rig(comm, 11);
    conformance::check_all_gather(rig);
  }
}

// The test unplugs the host once the file "running" appears.
void reduce_for_ever(const std::string& backend) {
  Communicator patient({.backend = backend, .timeout = std::chrono::seconds(60)});
  Communicator comm({.backend = backend, .timeout = std::chrono::seconds(3)});
  std::vector<float> data(1000);
  all_reduce(comm, data, data);
  if (comm.rank() == 0) std::ofstream("running") << "yes";
  for (;;) all_reduce(comm, data, data);
}

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
  const auto membership = weft::membership_from_environment();
  if (argc != 3 || !membership) return 2;
  std::string outcome = "ok";
  try {
    if (std::string_view(argv[2]) == "conform") {
      weft::test::conform(argv[1]);
    } else if (std::string_view(argv[2]) == "store") {
      weft::test::meet_in_store(argv[1], *membership);
    } else {
      weft::test::reduce_for_ever(argv[1]);
    }
  } catch (const std::exception& error) {
    outcome = error.what();
  }
  std::array<char, 64> host{};
  gethostname(host.data(), host.size() - 1);
  std::ofstream(fmt::format("rank-{}", membership->rank)) << host.data() << ": " << outcome;
}
