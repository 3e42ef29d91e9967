// Real ranks hang in the library, and `weft hang` must name the one that was made to misbehave.

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <regex>
#include <thread>

#include "tests/conformance/file_store.h"
#include "tests/core/outcomes.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

constexpr int kRanks = 4;
constexpr std::chrono::seconds kTimeout = 3s;
constexpr int kLongHistory = 150;  // Steps: more than a dump keeps.

/// One rank of a job whose groups connect as PyTorch's do: each on its own, through a store.
class HangingRank {
 public:
  HangingRank(const TempDir& folder, std::string backend, int own_rank, const Gate& gate)
      : rank(own_rank), folder_(folder), backend_(std::move(backend)), gate_(gate) {}

  Communicator join(const std::string& name, const std::vector<int>& members,
                    std::chrono::seconds timeout = kTimeout) const {
    const auto place = static_cast<int>(std::ranges::find(members, rank) - members.begin());
    return Communicator({.backend = backend_,
                         .timeout = timeout,
                         .membership = Membership{place, static_cast<int>(members.size())},
                         .gpu = rank,
                         .store = std::make_shared<FileStore>(folder_ / name),
                         .global_ranks = members,
                         .name = name});
  }

  /// Room for `count` numbers, on the GPU if the back end has one.
  Buffer data(Communicator& comm, std::size_t count = 8) {
    if (comm.gpu() >= 0) return on_gpu_.emplace_back(comm, count, DType::kFloat32).view();
    return on_host_.emplace_back(count);
  }

  void reduce(Communicator& comm, std::size_t count = 8, ReduceOp op = ReduceOp::kSum) {
    const Buffer buffer = data(comm, count);
    all_reduce(comm, buffer, buffer, op);
  }

  /// Stays away until another rank has failed.
  void stall() const { gate_.pass(); }

  const int rank;

 private:
  const TempDir& folder_;
  std::string backend_;
  const Gate& gate_;
  std::vector<std::vector<float>> on_host_;
  std::vector<GpuBuffer> on_gpu_;
};

struct Scenario {
  const char* name;
  int culprit;
  const char* cause;  ///< Empty if the rank may leave no dump that shows it.
  std::function<void(HangingRank& self, Communicator& world)> body;
  std::string backend = "shm";
};

void never_arrives(HangingRank& self, Communicator& world) {
  self.rank == 2 ? self.stall() : self.reduce(world);
}

void arrives_too_late(HangingRank& self, Communicator& world) {
  if (self.rank == 1) self.stall();
  self.reduce(world);
  self.reduce(world);
}

void dies(HangingRank& self, Communicator& world) {
  barrier(world);
  if (self.rank == 0) raise(SIGKILL);
  self.reduce(world);
}

void calls_another_op(HangingRank& self, Communicator& world) {
  if (self.rank != 3) return self.reduce(world);
  const Buffer buffer = self.data(world);
  broadcast(world, buffer, buffer, 0);
}

void stalls_in_a_subgroup(HangingRank& self, Communicator& world) {
  std::optional<Communicator> pair = world.split(self.rank >= 2 ? 0 : -1);
  std::optional<Communicator> three = world.split(self.rank <= 2 ? 0 : -1);
  if (self.rank == 3) return self.stall();
  if (pair) self.reduce(*pair);
  self.reduce(three.value());
}

void breaks_a_pipeline(HangingRank& self, Communicator& world) {
  const Buffer buffer = self.data(world);
  for (int step = 0; step <= kLongHistory; ++step) {
    if (self.rank > 0) recv(world, buffer, self.rank - 1);
    if (self.rank == 1 && step == kLongHistory) return self.stall();
    if (self.rank < kRanks - 1) send(world, buffer, self.rank + 1);
  }
  self.reduce(world);
}

void misses_a_ring(HangingRank& self, Communicator& world) {
  const Send out{self.data(world), (self.rank + 1) % kRanks};
  const Recv in{self.data(world), (self.rank + kRanks - 1) % kRanks};
  for (int step = 0; step < kLongHistory + kRanks; ++step) {
    if (self.rank == 2 && step == kLongHistory) return self.stall();
    send_recv(world, {&out, 1}, {&in, 1});
  }
}

// The host runs ahead of the calls that it has queued.
void stops_queuing(HangingRank& self, Communicator& world) {
  const Buffer buffer = self.data(world);
  Stream stream = world.gpu() >= 0 ? make_cuda_stream(world) : Stream();
  for (int call = 0; call < (self.rank == 1 ? 2 : 6); ++call) {
    all_reduce(world, buffer, buffer, {}, &stream);
  }
  stream.synchronize();
  if (self.rank == 1) self.stall();
}

void reduces_another_list(HangingRank& self, Communicator& world) {
  const std::size_t first = self.rank == 2 ? 3 : 4;
  all_reduce_coalesced(world, std::array{self.data(world, first), self.data(world, 8 - first)});
}

std::vector<Scenario> scenarios_on(const std::string& backend) {
  std::vector<Scenario> all = {
      {"another list", 2, "", reduces_another_list},
      {"never arrives", 2, "", never_arrives},
      {"arrives too late", 1, "never_arrived", arrives_too_late},
      {"dies", 0, "", dies},
      {"stalls in a subgroup", 3, "", stalls_in_a_subgroup},
      {"breaks a pipeline", 1, "", breaks_a_pipeline},
      {"misses a ring", 2, "", misses_a_ring},
      {"stops queuing", 1, "", stops_queuing},
      {"another op", 3, "other_op", calls_another_op},
      {"another size", 0, "other_size",
       [](auto& self, auto& world) { self.reduce(world, self.rank == 0 ? 16 : 8); }},
      {"another reduction", 1, "other_op", [](auto& self, auto& world) {
         self.reduce(world, 8, self.rank == 1 ? ReduceOp::kMax : ReduceOp::kSum);
       }}};
  for (Scenario& scenario : all) scenario.backend = backend;
  return all;
}

/// Returns a line for each rank that failed.
std::string run_job(const Scenario& scenario, const TempDir& folder) {
  const Gate gate;
  return failures(run_each(RankKind::kProcess, kRanks, [&](int rank) {
    setenv("WEFT_SECRET", "of the test", 1);
    setenv("WEFT_HANG_DIR", (folder / "the dumps").c_str(), 1);
    HangingRank self(folder, scenario.backend, rank, gate);
    // Slow starts and first calls must not meet the short deadline.
    Communicator patient = self.join("patient", {0, 1, 2, 3}, 120s);
    self.reduce(patient);
    Communicator world = self.join("world", {0, 1, 2, 3});
    self.reduce(world);
    barrier(patient);
    gate.open_after([&] { scenario.body(self, world); });
  }));
}

/// Runs the command that the errors give.
void expect_diagnosis(const Scenario& scenario, const std::string& errors) {
  std::smatch command;
  INFO(std::string(scenario.name), " on ", scenario.backend, ": ", errors);
  REQUIRE(std::regex_search(errors, command, std::regex("run `(weft hang [^`]*)`")));
  const CommandResult result = run_shell(".", command.str(1) + " --json | tr -d ' \n'");
  INFO(run_shell(".", command.str(1)).out, result.err);
  CHECK(result.out.find(fmt::format(R"("culprit_ranks":[{}])", scenario.culprit)) !=
        std::string::npos);
  if (*scenario.cause != 0) CHECK(result.out.find(scenario.cause) != std::string::npos);
}

// Most of a job's time is waiting for the deadline, so several run at once.
void hang_all(const std::vector<Scenario>& chosen) {
  const std::vector<TempDir> folders(chosen.size());
  run_each(RankKind::kProcess, static_cast<int>(chosen.size()),
           [&](int job) { folders[job].write("errors", run_job(chosen[job], folders[job])); });
  for (std::size_t job = 0; job < chosen.size(); ++job) {
    expect_diagnosis(chosen[job], read_file(folders[job] / "errors"));
  }
}

TEST_CASE("weft hang names the rank at fault on shm") { hang_all(scenarios_on("shm")); }

TEST_CASE("weft hang names the rank at fault on tcp") { hang_all(scenarios_on("tcp")); }

TEST_CASE("weft hang names the rank at fault on the GPU back ends") {
  const std::string lack = failures(run_each(RankKind::kProcess, 1, [](int /*rank*/) {
    require(survey_gpus().is_simulated && survey_nccl().version > 0, "no stand-ins were built");
  }));
  if (!lack.empty()) return report_skip(lack);
  std::vector<Scenario> chosen;
  for (const char* backend : {"cuda", "nccl"}) {
    for (const Scenario& scenario : scenarios_on(backend)) {
      const std::string_view name = scenario.name;
      // NCCL's stand-in refuses calls that differ, so there they never hang.
      const bool differs = name == "another size" && scenario.backend == "cuda";
      if (differs || name == "dies" || name == "stalls in a subgroup" || name == "stops queuing")
        chosen.push_back(scenario);
    }
  }
  hang_all(chosen);
}

// A launcher would end rank 2 long before its own deadline.
void stalls_behind_a_patient_rank(HangingRank& self, Communicator& /*world*/) {
  if (self.rank < 2) {
    Communicator three = self.join("three", {0, 1, 2});
    return self.reduce(three);
  }
  std::optional<Communicator> three;
  if (self.rank == 2) three = self.join("three", {0, 1, 2});
  Communicator pair = self.join("pair", {3, 2}, 2 * kTimeout);
  if (self.rank == 2) return self.reduce(pair);
  const std::string dump = std::string("ls '") + std::getenv("WEFT_HANG_DIR") + "'/*/weft_rank_2";
  self.stall();
  while (run_shell(".", dump).exit_code != 0) std::this_thread::sleep_for(10ms);
}

TEST_CASE("a rank that waits in another group leaves its dump before it fails") {
  const Scenario scenario{"stalls behind a patient rank", 3, "", stalls_behind_a_patient_rank};
  const TempDir folder;
  const std::string errors = run_job(scenario, folder);
  expect_diagnosis(scenario, errors);
  CHECK_MESSAGE(errors.find("rank 0 has closed its communicator") != std::string::npos, errors);
  CHECK_MESSAGE(errors.find("In 'pair', rank 0 is global rank 3") != std::string::npos, errors);
}

}  // namespace
}  // namespace weft::test
