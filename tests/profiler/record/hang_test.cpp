#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <future>

#include "profiler/analysis/hang/recorded/recorded.h"
#include "profiler/source/hang.h"
#include "profiler/source/own_files.h"
#include "profiler/source/source.h"
#include "tests/support/command.h"
#include "tests/support/files.h"
#include "weft/collectives.h"
#include "weft/point_to_point.h"

namespace weft::record {
namespace {

constexpr int kHungJobRanks = 4;
constexpr int kPlantedRank = 2;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Tells the test that this rank is about to make its last call, or to stop.
void report_arrival(int rank) { std::ofstream(fmt::format("arrived-{}", rank)); }

void plant_fault(const std::string& fault, Communicator& comm, std::vector<float>& values) {
  std::vector<float> fewer(8);
  if (fault == "dies") raise(SIGKILL);
  if (fault == "op") return broadcast(comm, values, values, 0);
  if (fault == "size") return all_reduce(comm, fewer, fewer);
  pause();
}

// Not a test: the cases below record it. Its steps use a pair of ranks, a ring and then all ranks.
TEST_CASE("a rank of a job that hangs" * doctest::skip()) {
  const std::string fault = variable("FAULT");
  const bool is_planted = variable("WEFT_RANK") == std::to_string(kPlantedRank);
  if (fault == "connect") report_arrival(std::stoi(variable("WEFT_RANK")));
  if (fault == "connect" && is_planted) pause();
  Communicator world({.timeout = std::chrono::seconds(fault == "timeout" ? 4 : 100)});
  Communicator pair = world.split(world.rank() / 2).value();
  std::vector<float> values(64);
  std::vector<float> received(64);
  const std::array sends = {Send{values, (world.rank() + 1) % world.size()}};
  const std::array recvs = {Recv{received, (world.rank() + world.size() - 1) % world.size()}};
  for (int step = 0; step < 4 || fault == "none"; ++step) {
    const bool is_due = step == (fault == "unused" ? 0 : 3);
    if (is_due) report_arrival(world.rank());
    const auto maybe_plant = [&](bool is_the_place, Communicator& comm) {
      if (is_due && is_planted && is_the_place) plant_fault(fault, comm, values);
    };
    maybe_plant(fault == "absent" || fault == "unused", pair);
    all_reduce(pair, values, values);
    maybe_plant(fault == "message", world);
    send_recv(world, sends, recvs);
    maybe_plant(fault != "none" && fault != "ends", world);
    all_reduce(world, values, values);
    usleep(1000);
  }
}

/// NCCL's ranges as of 2.28. They only queue work, so the ranks run on until they wait for a GPU.
TEST_CASE("a rank of an NCCL job that hangs" * doctest::skip()) {
  const std::string fault = variable("FAULT");
  const int rank = std::stoi(variable("WEFT_RANK"));
  nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
  const auto call = [&](const char* name, std::uint64_t schema, const auto& fields, bool at_end) {
    const nvtxPayloadData_t data = {(1U << 24U) + schema, sizeof(fields), &fields};
    nvtxEventAttributes_t attributes{.messageType = NVTX_MESSAGE_TYPE_ASCII};
    attributes.message.ascii = name;
    if (!at_end) {
      attributes.payloadType = NVTX_PAYLOAD_TYPE_EXT;
      attributes.payload.ullValue = reinterpret_cast<std::uintptr_t>(&data);
    }
    nvtxDomainRangePushEx(domain, &attributes);
    at_end ? nvtxRangePopPayload(domain, &data, 1) : nvtxDomainRangePop(domain);
  };
  struct Made {
    std::uint64_t communicator;
    std::array<int, 4> ranks_rank_device;
  };
  const std::uint64_t world = 0xA0;
  const std::uint64_t pair = 0xB0 + rank / 2;
  call("ncclCommInitRank", 0, Made{world, {kHungJobRanks, rank}}, true);
  call("ncclCommInitRank", 0, Made{pair, {2, rank % 2}}, true);
  for (int step = 0; step < 6; ++step) {
    const bool is_due = step == 3 && rank == kPlantedRank;
    if (is_due && (fault == "absent" || fault == "dies")) break;
    const auto in_pair = [&] { call("ncclAllGather", 4, std::array{pair, 64UL}, false); };
    if (!is_due || fault != "order") in_pair();
    if (is_due && fault == "op") {
      call("ncclBroadcast", 6, std::array{world, 256UL, 0UL}, false);
    } else {
      call("ncclAllReduce", 5, std::array{world, is_due && fault == "size" ? 32UL : 256UL, 0UL},
           false);
    }
    if (is_due && fault == "order") in_pair();
  }
  report_arrival(rank);
  if (fault == "dies" && rank == kPlantedRank) raise(SIGKILL);
  pause();
}

/// Runs a job under `weft record`. `stop` is a shell command that runs once the ranks have stood
/// still for a while, and in which $PPID is weft. With none, the job ends by itself.
class HungJob {
 public:
  HungJob(const std::string& fault, const std::string& stop, const char* program = "a job",
          const std::string& flags = "") {
    // Background jobs ignore Ctrl-C unless env undoes that. The two seconds are the hang itself.
    folder_.write(
        "job.sh",
        fmt::format(
            R"(
      for rank in 0 1 2 3; do
        FAULT={} WEFT_RANK=$rank WEFT_WORLD_SIZE=4 env --default-signal \
          '{}' -ns -m '-tc=a rank of {} that hangs' >/dev/null &
        ranks="$ranks $!"
      done
      trap 'kill $ranks; wait; exit 143' TERM
      {}
      wait)",
            fault, source::own_program().string(), program,
            stop.empty()
                ? ""
                : "until [ $(ls | grep -c arrived) = 4 ]; do sleep 0.02; done; sleep 2; " + stop));
    recorded = shell("timeout 120 setsid -w weft record --name job " + flags + " -- sh job.sh");
  }

  test::CommandResult shell(const std::string& line) const {
    return test::run_shell(folder_.path(), "export TMPDIR=$PWD WEFT_HANG_DIR=$PWD/dumps; " + line);
  }

  const std::filesystem::path& folder() const { return folder_.path(); }

  hang::Diagnosis diagnosis() const {
    INFO(recorded.err);
    return hang::diagnose_if_hung(source::open("job", folder_ / "weft.db"))
        .value_or(hang::Diagnosis());
  }

  /// The planted rank alone is named, and the user is told how to see that.
  void check_blames(hang::Cause cause) const {
    INFO(recorded.err);
    const hang::Diagnosis found = diagnosis();
    CHECK(found.ranks_with(hang::Role::kCulprit) == std::vector{kPlantedRank});
    CHECK(found.ranks_with(hang::Role::kSuspect).empty());
    REQUIRE(found.faults.size() == 1);
    CHECK(std::string(name_of(found.faults[0].cause)) == std::string(name_of(cause)));
    CHECK(recorded.err.find("Next: weft hang 1\n") != std::string::npos);
  }

  test::CommandResult recorded;

 private:
  test::TempDir folder_;
};

constexpr const char* kCtrlC = "kill -INT 0";
constexpr const char* kTerminateWeft = "kill -TERM $PPID";
constexpr const char* kKillRanks = "kill -KILL $ranks";

struct PlantedHang {
  std::string fault;
  std::string stop;
  hang::Cause cause = hang::Cause::kNeverArrived;
};

/// The jobs mostly sleep, so they run side by side.
void check_planted(const std::vector<PlantedHang>& hangs, const char* program = "a job") {
  std::vector<std::future<std::unique_ptr<HungJob>>> jobs;
  jobs.reserve(hangs.size());
  for (const PlantedHang& one : hangs) {
    jobs.push_back(std::async(std::launch::async, [&] {
      return std::make_unique<HungJob>(one.fault, one.stop, program);
    }));
  }
  for (std::size_t index = 0; index < hangs.size(); ++index) {
    INFO(hangs[index].fault, ", stopped by: ", hangs[index].stop);
    jobs[index].get()->check_blames(hangs[index].cause);
  }
}

TEST_CASE("a rank that never arrives is named, however the job is stopped") {
  const std::string by_timeout =
      "wait ${ranks%% $(echo $ranks | cut -d' ' -f3) *} ${ranks##* }; kill $ranks";
  check_planted({{"absent", kCtrlC},
                 {"absent", kTerminateWeft},
                 {"absent", kKillRanks},
                 {"timeout", by_timeout}});
}

TEST_CASE("the spools that a SIGKILL for weft itself leaves tell who waits for whom") {
  const HungJob job("absent", "kill -KILL 0");
  const hang::Diagnosis found = source::diagnose_hang_or_run({job.folder().string()}, {});
  CHECK(found.ranks_with(hang::Role::kCulprit) == std::vector{kPlantedRank});
  CHECK(found.ranks_with(hang::Role::kWaiting) == std::vector{0, 1, 3});
  const auto partner = std::ranges::find(found.waits, std::vector{3}, &hang::Wait::ranks);
  REQUIRE(partner != found.waits.end());
  CHECK(partner->awaited == std::vector{kPlantedRank});
  CHECK(partner->call.label() == "all_reduce #4");
  CHECK(found.groups.at(partner->call.group).ranks == std::vector{2, 3});
}

TEST_CASE("a rank is named that misses a message, a group's first call, or the start") {
  check_planted({{"message", kCtrlC}, {"unused", kCtrlC}, {"connect", kCtrlC, hang::Cause::kDied}});
}

TEST_CASE("a job that the library ends gets the same diagnosis") {
  using enum hang::Cause;
  check_planted({{"op", "", kOtherOp}, {"size", "", kOtherSize}, {"dies", "", kDied}});
}

TEST_CASE("NCCL's ranges alone name the rank") {
  using enum hang::Cause;
  check_planted({{"absent", kCtrlC},
                 {"dies", kCtrlC, kDied},
                 {"op", kCtrlC, kOtherOp},
                 {"size", kCtrlC, kOtherSize},
                 {"order", kCtrlC, kOtherOrder}},
                "an NCCL job");
}

TEST_CASE("a job that ends, or is stopped while it moves, blames nobody") {
  for (const auto& [fault, stop] : {std::pair{"ends", ""}, {"none", kCtrlC}}) {
    const HungJob job(fault, stop);
    INFO(job.recorded.err);
    CHECK(job.recorded.err.find("weft hang") == std::string::npos);
    CHECK(job.shell("weft hang job").exit_code == 0);
  }
}

TEST_CASE("a capture of part of a program is not judged, since a missing call proves nothing") {
  const HungJob job("ends", "", "a job", "--duration 3600");
  const auto result = job.shell("weft hang job");
  CHECK(result.exit_code == 2);
  CHECK(result.err.find("--duration") != std::string::npos);
}

}  // namespace
}  // namespace weft::record
