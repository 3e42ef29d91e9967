#include <netinet/in.h>
#include <poll.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "core/backends/messages/wires/tcp/handshake.h"
#include "core/bootstrap/descriptor.h"
#include "core/bootstrap/launcher.h"
#include "tests/conformance/checks.h"
#include "tests/core/outcomes.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

/// `absent` never starts.
std::vector<RankOutcome> run_on_tcp(int ranks, const RankBody& body, int absent = -1) {
  const std::string job = unique_job();
  const std::string port_before = std::to_string(free_port() - 1);
  return run_each(RankKind::kProcess, ranks, [&](int rank) {
    if (rank == absent) return;
    setenv("WEFT_SECRET", "of the test", 1);
    setenv("MASTER_ADDR", "127.0.0.1", 1);
    setenv("MASTER_PORT", port_before.c_str(), 1);
    Options options = options_for(rank, ranks, job);
    options.backend = "tcp";
    if (absent >= 0) options.timeout = std::chrono::milliseconds(200);
    const Communicator earlier(options);  // The port serves one after another.
    Communicator comm(options);
    body(comm);
  });
}

TEST_CASE("every op matches its reference over tcp") {
  for (const int ranks : {1, 3}) {
    const auto body = [](Communicator& comm) {
      for (const conformance::Check& check : conformance::all_checks()) {
        conformance::Rig rig(comm, 7);
        check.run(rig);
      }
    };
    CHECK(failures(run_on_tcp(ranks, body)) == "");
  }
}

TEST_CASE("tcp names a rank that never starts, or dies") {
  const auto nothing = [](Communicator& /*comm*/) {};
  expect_errors(run_on_tcp(2, nothing, 1), {0}, ErrorCode::kTimeout, {"nothing from rank 1"});
  expect_errors(run_on_tcp(2, nothing, 0), {1}, ErrorCode::kTimeout, {"nothing from rank 0"});
  const auto die = [](Communicator& comm) {
    if (comm.rank() == 1) raise(SIGKILL);
    barrier(comm);
  };
  expect_errors(run_on_tcp(2, die), {0}, ErrorCode::kPeerFailed, {"connection to rank 1"});
}

/// A port of this test's own on loopback, and a job of two ranks that meets there.
class MeetingPlace {
 public:
  void join(int rank) const {
    setenv("MASTER_ADDR", "127.0.0.1", 1);
    setenv("XDG_CONFIG_HOME", home_.path().c_str(), 1);
    setenv("WEFT_PORT", std::to_string(port_).c_str(), 1);
    Options options = options_for(rank, 2, job_);
    options.backend = "tcp";
    Communicator comm(options);
    barrier(comm);
  }

  std::filesystem::path secret_file() const { return home_ / "weft/secret"; }

  core::Descriptor call() const {
    core::Descriptor socket = attach(::connect);
    for (int tries = 0; !socket && tries < 5000; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      socket = attach(::connect);
    }
    require(static_cast<bool>(socket), "nobody listens");
    return socket;
  }

  core::Descriptor attach(int (*how)(int, const sockaddr*, socklen_t)) const {
    const sockaddr_in address{AF_INET, htons(port_), {htonl(INADDR_LOOPBACK)}};
    core::Descriptor made(socket(AF_INET, SOCK_STREAM, 0));
    if (how(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0) {
      return made;
    }
    return core::Descriptor();
  }

 private:
  TempDir home_;
  int port_ = free_port();
  std::string job_ = unique_job();
};

bool is_hung_up(const core::Descriptor& socket) {
  pollfd entry{socket.get(), POLLIN, 0};
  char byte = 0;
  return poll(&entry, 1, 10'000) == 1 && ::recv(socket.get(), &byte, 1, 0) <= 0;
}

void say_something_else(const core::Descriptor& socket) {
  const std::string words(200, 'x');
  ::send(socket.get(), words.data(), words.size(), MSG_NOSIGNAL);
}

TEST_CASE("tcp hangs up on callers that are not of its job, and still connects") {
  const MeetingPlace place;
  const auto outcomes = run_each(RankKind::kProcess, 2, [&](int rank) {
    std::vector<core::Descriptor> strays;
    if (rank == 1) {
      while (strays.size() < 100) strays.push_back(place.call());
      say_something_else(strays.back());
      require(is_hung_up(strays.back()), "a caller that named no job was kept");
      require(is_hung_up(strays.front()), "all silent callers were kept");
    }
    place.join(rank);
  });
  CHECK(failures(outcomes) == "");
}

TEST_CASE("a caller that knows the job's variables but not its secret neither joins nor stops it") {
  const MeetingPlace place;
  const auto outcomes = run_each(RankKind::kProcess, 2, [&](int rank) {
    if (rank == 1) {
      const RankOutcome stranger = run_each(RankKind::kProcess, 1, [&](int /*rank*/) {
        setenv("WEFT_SECRET", "a guess", 1);
        place.join(1);
      })[0];
      require(stranger.code == ErrorCode::kMismatch &&
                  stranger.message.find("another secret") != std::string::npos,
              "the stranger got: " + stranger.message);
    }
    place.join(rank);
  });
  CHECK(failures(outcomes) == "");
}

TEST_CASE(
    "the secret is made on first use for its owner alone, and refused if others can read it") {
  using std::filesystem::perms;
  const MeetingPlace place;
  const auto join = [&](int rank) {
    unsetenv("WEFT_SECRET");
    place.join(rank);
  };
  CHECK(failures(run_each(RankKind::kProcess, 2, join)) == "");
  CHECK(status(place.secret_file()).permissions() == (perms::owner_read | perms::owner_write));
  CHECK(read_file(place.secret_file()).size() == 65);
  permissions(place.secret_file(), perms::group_read, std::filesystem::perm_options::add);
  expect_errors(run_each(RankKind::kProcess, 2, join), {0, 1}, ErrorCode::kSystem, {"chmod 600"});
}

TEST_CASE("a proof holds for one secret, claim, caller and challenge") {
  using namespace core::tcp;
  const Hello hello{.rank = 1, .nonce = fresh_nonce()};
  const Challenge challenge{.nonce = fresh_nonce()};
  const Prover prover("secret");
  const Proof proof = prover.prove(Claim::kCalling, hello, challenge);
  CHECK(prover.accepts(proof, Claim::kCalling, hello, challenge));
  CHECK_FALSE(Prover("secrets").accepts(proof, Claim::kCalling, hello, challenge));
  CHECK_FALSE(prover.accepts(proof, Claim::kAdmitted, hello, challenge));
  CHECK_FALSE(prover.accepts(proof, Claim::kCalling, {.rank = 2, .nonce = hello.nonce}, challenge));
  CHECK_FALSE(prover.accepts(proof, Claim::kCalling, hello, {.nonce = fresh_nonce()}));
}

TEST_CASE("tcp says when another program has its port") {
  const MeetingPlace place;
  const core::Descriptor listener = place.attach(::bind);
  REQUIRE(listen(listener.get(), 1) == 0);
  const auto outcomes = run_each(RankKind::kProcess, 2, [&](int rank) {
    if (rank == 1) return place.join(1);
    const core::Descriptor socket(accept(listener.get(), nullptr, nullptr));
    say_something_else(socket);
    for (char byte = 0; ::recv(socket.get(), &byte, 1, 0) > 0;) {
    }
  });
  expect_errors(outcomes, {1}, ErrorCode::kSystem, {"another program", "WEFT_PORT"});
}

/// The most that the kernel holds of one direction of a connection.
std::size_t most_socket_bytes() {
  std::size_t total = 0;
  for (const char* file : {"/proc/sys/net/ipv4/tcp_rmem", "/proc/sys/net/ipv4/tcp_wmem"}) {
    std::size_t least = 0;
    std::size_t usual = 0;
    std::size_t most = 0;
    std::ifstream(file) >> least >> usual >> most;
    total += most;
  }
  return total;
}

TEST_CASE("a rank that waits for another does not hoard a large message over tcp") {
  const auto body = [](Communicator& comm) {
    const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
    std::vector<std::int64_t> wanted_from(1);
    if (comm.rank() == 2) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      wanted_from[0] = now();
      send(comm, wanted_from, 0);
      return send(comm, wanted_from, 1);
    }
    // Past the 32 MiB that weft keeps and what the sockets do, which can be as much again.
    constexpr std::size_t kMiB = 1 << 20;
    const std::size_t bytes = std::max(64 * kMiB, 36 * kMiB + most_socket_bytes());
    std::vector<std::uint8_t> large(bytes, comm.rank());
    if (comm.rank() == 0) {
      recv(comm, wanted_from, 2);
      recv(comm, large, 1);
      return require(large.front() == 1 && large.back() == 1, "the message differs");
    }
    send(comm, large, 0);
    const std::int64_t sent_at = now();
    recv(comm, wanted_from, 2);
    require(sent_at > wanted_from[0], "the whole message was taken before it was wanted");
  };
  CHECK(failures(run_on_tcp(3, body)) == "");
}

TEST_CASE("rank 0 is on the first host of Slurm's list") {
  CHECK(core::first_host_in("gpu[07-09,12],login1") == "gpu07");
  CHECK(core::first_host_in("a-1,b-2") == "a-1");
  CHECK(core::first_host_in("rack[1,3]-n[02-04]") == "rack1-n02");
}

TEST_CASE("without a GPU, its back ends are unavailable and auto takes the host's") {
  for (const char* backend : {"cuda", "nccl", "auto"}) {
    const auto adjust = [backend](Options& options) {
      setenv("CUDA_VISIBLE_DEVICES", "", 1);
      options.backend = backend;
    };
    const auto body = [](Communicator& comm) {
      require(comm.gpu() < 0 && comm.backend_reason().starts_with("rank 0 has no GPU"),
              comm.backend_reason());
      barrier(comm);
      make_cuda_stream(comm);
    };
    expect_errors(run_ranks(RankKind::kProcess, 2, body, adjust), {0, 1}, ErrorCode::kUnavailable,
                  {"CUDA"});
  }
}

}  // namespace
}  // namespace weft::test
