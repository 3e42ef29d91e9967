#include <doctest/doctest.h>
#include <fmt/format.h>

#include <vector>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

/// The three hosts of cluster.sh, with a shared folder that is also their home.
class Cluster {
 public:
  CommandResult run(const std::string& line) const {
    folder_.write("line.sh", line);
    return run_shell(folder_.path(),
                     fmt::format("env -u WEFT_SECRET -u XDG_CONFIG_HOME HOME=$PWD WEFT_DB=weft.db "
                                 "PATH='{}/tests':$PATH timeout -s KILL 100 "
                                 "'{}/tests/hosts/cluster.sh' '. ./line.sh'",
                                 build_dir().string(), source_dir().string()));
  }

  std::string outcome(int rank) const {
    const auto file = folder_ / fmt::format("rank-{}", rank);
    return std::filesystem::exists(file) ? read_file(file) : "";
  }

  std::string query(const std::string& sql) const {
    const CommandResult result =
        run_shell(folder_.path(), fmt::format("WEFT_DB=weft.db weft query --csv \"{}\"", sql));
    REQUIRE_MESSAGE(result.exit_code == 0, result.err);
    const std::string rows = result.out.substr(result.out.find('\n') + 1);
    return rows.substr(0, rows.find_last_not_of("\r\n") + 1);
  }

 private:
  TempDir folder_;
};

/// Those that can be tested here.
std::vector<std::string> backends() {
  if (!has_program("faketime")) return {};
  static const CommandResult trial = Cluster().run("on node1 true");
  if (trial.exit_code != 0) {
    report_skip("this machine allows no namespaces: " + trial.err);
    return {};
  }
  std::vector<std::string> found = {"tcp"};
  if (std::filesystem::exists(build_dir() / "lib/libweft_mpi.so") && has_program("mpirun")) {
    found.emplace_back("mpi");
  }
  return found;
}

/// Starts a rank on each host, in the background.
std::string launch(const std::string& backend, const std::string& command) {
  if (backend == "mpi") {
    return "on node0 mpirun --allow-run-as-root --bind-to none --mca plm_rsh_agent on --mca "
           "plm_rsh_no_tree_spawn 1 --mca rtc ^hwloc --mca pml ob1 --mca btl self,tcp --mca "
           "mpi_yield_when_idle 1 --host node0,node1,node2 " +
           command + " &\n";
  }
  return "for r in 0 1 2; do on node$r RANK=$r WORLD_SIZE=3 LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 "
         "MASTER_ADDR=node0 MASTER_PORT=29500 " +
         command + " & done\n";
}

TEST_CASE("collectives and fused ops match their references across hosts") {
  for (const std::string& backend : backends()) {
    const Cluster cluster;
    const auto job = cluster.run(launch(backend, "host_rank " + backend + " conform") + "wait");
    INFO(backend, ": ", job.err);
    for (int rank = 0; rank < 3; ++rank) {
      CHECK(cluster.outcome(rank) == fmt::format("node{}: ok", rank));
    }
  }
}

TEST_CASE("groups meet in a store across hosts, where shared memory is refused") {
  if (backends().empty()) return;
  const Cluster cluster;
  cluster.run(launch("tcp", "host_rank shm store") + "wait");
  CHECK_MESSAGE(cluster.outcome(1).find("on several hosts") != std::string::npos,
                cluster.outcome(1));
  const auto job = cluster.run(launch("tcp", "host_rank host store") + "wait");
  INFO(job.err);
  for (int rank = 0; rank < 3; ++rank) {
    CHECK(cluster.outcome(rank) == fmt::format("node{}: ok", rank));
  }
}

TEST_CASE("a host that falls silent is named by the others") {
  for (const std::string& backend : backends()) {
    const Cluster cluster;
    const auto job =
        cluster.run(launch(backend, "host_rank " + backend + " lose_node2") +
                    "until [ -s running ]; do sleep 0.1; done; unplug node2\n"
                    "timeout 20 sh -c 'until [ -s rank-0 -a -s rank-1 ]; do sleep 0.1; done'");
    INFO(backend, ": ", job.err);
    CHECK(job.exit_code == 0);
    for (int rank = 0; rank < 2; ++rank) {
      const std::string outcome = cluster.outcome(rank);
      CHECK_MESSAGE(outcome.find("nothing from rank 2") != std::string::npos, outcome);
    }
  }
}

// No rank can leave a collective before the last has entered it. The clocks are 1.5 s or more
// apart, and their offsets are known to half a round trip, which is long on a busy machine.
constexpr const char* kCallsThatOverlap =
    "select count(*), sum(last_start <= first_end + 250e6) from (select max(start_ns) last_start, "
    "min(start_ns + duration_ns) first_end from collectives group by collective_id having "
    "count(*) = 3)";

TEST_CASE("the trace of a fused op has every host's rank, on one clock") {
  for (const std::string& backend : backends()) {
    const Cluster cluster;
    const auto job = cluster.run(
        launch(backend, "weft bench all_gather_matmul --shape 96,32,32 -n 3 --backend " + backend) +
        "wait");
    INFO(backend, ": ", job.out, job.err);
    CHECK(
        cluster.query("select group_concat(value, ' ') from rank_attributes where key = 'host'") ==
        R"("node0 node1 node2")");
    const std::string counts = cluster.query(kCallsThatOverlap);
    const std::string calls = counts.substr(0, counts.find(','));
    CHECK(calls != "0");
    CHECK(counts == calls + "," + calls);
  }
}

TEST_CASE("spools of several hosts import as one run") {
  for (const std::string& backend : backends()) {
    const Cluster cluster;
    const auto job =
        cluster.run(launch(backend, "weft record --spool-dir spools --no-save -- host_rank " +
                                        backend + " conform") +
                    "wait; weft import spools");
    INFO(backend, ": ", job.out, job.err);
    CHECK(
        cluster.query("select group_concat(value, ' ') from rank_attributes where key = 'host'") ==
        R"("node0 node1 node2")");
    CHECK(cluster.query("select count(distinct rank_index) from collectives") == "3");
  }
}

}  // namespace
}  // namespace weft::test
