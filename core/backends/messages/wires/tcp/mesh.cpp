// Each rank tells rank 0 where it listens, and gets the list of all. It then calls the ranks before
// it, and answers those after it. Every connection opens with the handshake of handshake.h.

#include "core/backends/messages/wires/tcp/mesh.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <cstring>
#include <list>
#include <thread>

#include "core/backends/messages/wires/tcp/handshake.h"
#include "core/bootstrap/secret.h"
#include "core/runtime/interrupt.h"

namespace weft::core::tcp {
namespace {

using Clock = std::chrono::steady_clock;
constexpr int kPollMs = 20;  // How late an interrupt or the deadline is noticed.
// A rank proves itself within a round trip, so the oldest of so many callers is a stranger. A rank
// that is pushed out all the same calls again.
constexpr std::size_t kMostUnprovenCallers = 64;
constexpr const char* kSecretCure =
    "Set WEFT_SECRET to the same text on all ranks, or copy one host's secret file to the others.";

union Address {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;

  bool is_v4() const { return any.sa_family == AF_INET; }
  socklen_t size() const { return is_v4() ? sizeof(v4) : sizeof(v6); }
  in_port_t& port() { return is_v4() ? v4.sin_port : v6.sin6_port; }
  bool is_loopback() const {
    return is_v4() ? ntohl(v4.sin_addr.s_addr) >> 24U == 127 : IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr);
  }
  std::string host() const {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(&any, size(), text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    return text.data();
  }
};

/// A connection that has not yet proven who it is.
struct Caller {
  Descriptor socket;
  Address address{};
  struct {
    Hello hello;
    Proof proof{};
  } said;
  std::size_t heard = 0;  ///< Bytes of `said`.
  Challenge challenge;

  /// So small a message always fits in a new socket.
  template <typename Message>
  void tell(const Message& message) const {
    ::send(socket.get(), &message, sizeof(message), MSG_NOSIGNAL);
  }
};

bool must_retry() { return errno == EAGAIN || errno == EINTR; }

// Returns getaddrinfo's result.
int look_up(const std::string& host, int port, Address& address) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int result = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
  if (result != 0) return result;
  // IPv4 if there is any, so that all hosts choose alike.
  const addrinfo* best = found;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    if (entry->ai_family == AF_INET && best->ai_family != AF_INET) best = entry;
  }
  std::memcpy(&address, best->ai_addr, std::min<std::size_t>(best->ai_addrlen, sizeof(address)));
  freeaddrinfo(found);
  return 0;
}

class Joiner {
 public:
  Joiner(const Membership& membership, Endpoint point, std::chrono::milliseconds timeout)
      : call_{.op = Op::kConnect, .rank = membership.rank, .ranks = membership.ranks},
        point_(std::move(point)),
        timeout_(timeout),
        secret_(find_secret(call_)),
        prover_(secret_.text),
        hello_{.job = hash_text(job_across_hosts(membership)),
               .rank = membership.rank,
               .ranks = membership.ranks},
        sockets_(membership.ranks),
        addresses_(membership.ranks) {
    resolve();
  }

  std::vector<Descriptor> join() {
    Descriptor listener = listen_on(call_.rank == 0 ? root_.port() : 0);
    if (point_.on_listening) {
      point_.port = ntohs(static_cast<in_port_t>(hello_.port));
      point_.on_listening(point_.port);
    }
    if (call_.rank > 0) {
      dial(0, root_);
      transfer(0, POLLIN, addresses_.data(), addresses_.size() * sizeof(Address));
    }
    for (int peer = 1; peer < call_.rank; ++peer) dial(peer, reachable(addresses_[peer]));
    answer_later_ranks(listener);
    // First, so that a rank that hurries on to its next communicator cannot reach this listener.
    listener = Descriptor();
    for (int peer = 1; peer < call_.ranks && call_.rank == 0; ++peer) {
      transfer(peer, POLLOUT, addresses_.data(), addresses_.size() * sizeof(Address));
    }
    return std::move(sockets_);
  }

 private:
  void resolve() {
    if (const int result = look_up(point_.host, point_.port, root_); result != 0) {
      throw call_error(call_, ErrorCode::kSystem,
                       fmt::format("cannot find the host '{}': {}. Check MASTER_ADDR.", point_.host,
                                   gai_strerror(result)));
    }
  }

  // A host's own name often stands for loopback there, though other hosts must reach it.
  bool stays_on_this_host() const { return root_.is_loopback() && names_loopback(point_.host); }

  // Whom rank 0 saw on loopback is on its host.
  Address reachable(Address seen) const {
    if (!seen.is_loopback()) return seen;
    Address address = root_;
    address.port() = seen.port();
    return address;
  }

  [[noreturn]] void throw_system(const std::string& action, const char* cure) const {
    throw call_error(call_, ErrorCode::kSystem,
                     fmt::format("cannot {}: {}. {}", action, std::strerror(errno), cure));
  }

  Descriptor open_socket() const {
    Descriptor made(socket(root_.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!made) throw_system("open a socket", "Raise `ulimit -n`.");
    const int on = 1;  // Accepted sockets inherit it.
    setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    return made;
  }

  Descriptor listen_on(in_port_t port) {
    Address address{.v6 = {}};
    if (stays_on_this_host()) address = root_;
    address.any.sa_family = root_.any.sa_family;
    address.port() = port;
    Descriptor listener = open_socket();
    const int on = 1;
    setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    socklen_t size = address.size();
    if (bind(listener.get(), &address.any, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
        getsockname(listener.get(), &address.any, &size) != 0) {
      throw_system(fmt::format("listen on port {}", point_.port), "Set WEFT_PORT to a free one.");
    }
    hello_.port = address.port();
    return listener;
  }

  void check_deadline(int peer) const {
    check_interrupt(call_);
    if (Clock::now() - start_ < timeout_) return;
    std::string problem = fmt::format(
        "nothing from rank {} after {:g} s. Check that all ranks start and can reach port {} of "
        "{}, "
        "or raise the timeout.",
        peer, std::chrono::duration<double>(timeout_).count(), point_.port, point_.host);
    if (!hint_.empty()) problem += " " + hint_;
    throw call_error(call_, ErrorCode::kTimeout, problem);
  }

  void await(int peer, short event) const {
    for (pollfd entry{sockets_[peer].get(), event, 0}; poll(&entry, 1, kPollMs) != 1;) {
      check_deadline(peer);
    }
  }

  /// False if the peer has hung up.
  bool try_transfer(int peer, short event, void* data, std::size_t bytes) const {
    for (auto* next = static_cast<std::byte*>(data); bytes > 0;) {
      await(peer, event);
      const int socket = sockets_[peer].get();
      const ssize_t moved = event == POLLIN ? ::recv(socket, next, bytes, 0)
                                            : ::send(socket, next, bytes, MSG_NOSIGNAL);
      if (moved < 0 && must_retry()) continue;
      if (moved <= 0) return false;
      next += moved;
      bytes -= moved;
    }
    return true;
  }

  void transfer(int peer, short event, void* data, std::size_t bytes) const {
    if (try_transfer(peer, event, data, bytes)) return;
    throw call_error(
        call_, ErrorCode::kPeerFailed,
        fmt::format("rank {} hung up before all had arrived. Its output may say why.", peer));
  }

  bool try_connect(int peer, const Address& address) {
    sockets_[peer] = open_socket();
    const int socket = sockets_[peer].get();
    if (::connect(socket, &address.any, address.size()) != 0 && errno != EINPROGRESS) return false;
    await(peer, POLLOUT);
    int error = 0;
    socklen_t size = sizeof(error);
    return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 && error == 0;
  }

  [[noreturn]] void throw_port_taken(Address address, const char* by) const {
    throw call_error(
        call_, ErrorCode::kSystem,
        fmt::format("another {} answers on port {} of {}. Set WEFT_PORT to a free one, "
                    "and give all ranks the same job variables.",
                    by, ntohs(address.port()), address.host()));
  }

  /// The caller's half of the handshake. False if the other end hung up.
  bool introduce(int peer, const Address& address) {
    Hello hello = hello_;
    hello.callee = peer;
    hello.nonce = fresh_nonce();
    Challenge challenge;
    if (!try_transfer(peer, POLLOUT, &hello, sizeof(hello)) ||
        !try_transfer(peer, POLLIN, &challenge.magic, sizeof(Magic))) {
      return false;
    }
    if (challenge.magic != kChallengeMagic) throw_port_taken(address, "program");
    if (!try_transfer(peer, POLLIN, &challenge.nonce, sizeof(Nonce))) return false;
    Proof proof = prover_.prove(Claim::kCalling, hello, challenge);
    Verdict verdict;
    if (!try_transfer(peer, POLLOUT, &proof, sizeof(proof)) ||
        !try_transfer(peer, POLLIN, &verdict, sizeof(verdict))) {
      return false;
    }
    if (verdict.claim == Claim::kCalling ||
        !prover_.accepts(verdict.proof, verdict.claim, hello, challenge)) {
      throw call_error(call_, ErrorCode::kMismatch,
                       fmt::format("rank {} at {} has another secret than this rank's, from {}. {}",
                                   peer, address.host(), secret_.source, kSecretCure));
    }
    if (verdict.claim != Claim::kAdmitted) throw_port_taken(address, "job");
    return true;
  }

  void dial(int peer, const Address& address) {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(kPollMs))) {
      check_deadline(peer);
      if (!try_connect(peer, address)) continue;
      if (introduce(peer, address)) break;
      hint_ = "What listens there hangs up: it may be another program, or another release of weft.";
    }
    hint_.clear();
  }

  // Nothing that a caller says is acted on before its proof.
  void judge(Caller& caller) {
    const Hello& hello = caller.said.hello;
    if (!prover_.accepts(caller.said.proof, Claim::kCalling, hello, caller.challenge)) {
      hint_ = fmt::format("A caller from {} had another secret than this rank's, from {}. {}",
                          caller.address.host(), secret_.source, kSecretCure);
      return caller.tell(Verdict{});
    }
    const bool is_member = hello.job == hello_.job && hello.callee == call_.rank;
    const Claim claim = is_member ? Claim::kAdmitted : Claim::kOtherJob;
    caller.tell(Verdict{claim, prover_.prove(claim, hello, caller.challenge)});
    if (!is_member) return;
    if (hello.ranks != call_.ranks || hello.rank <= call_.rank || hello.rank >= call_.ranks ||
        sockets_[hello.rank]) {
      throw call_error(call_, ErrorCode::kMismatch,
                       fmt::format("a process joined as rank {} of {}. Give all the same size, and "
                                   "each a rank of its own.",
                                   hello.rank, hello.ranks));
    }
    sockets_[hello.rank] = std::move(caller.socket);
    addresses_[hello.rank] = caller.address;
    addresses_[hello.rank].port() = static_cast<in_port_t>(hello.port);
  }

  /// The listener's half of the handshake, as far as it can go without waiting. True once the
  /// caller has been taken in or turned away.
  bool hear(Caller& caller) {
    const std::size_t wanted = caller.heard < sizeof(Hello) ? sizeof(Hello) : sizeof(caller.said);
    const ssize_t got =
        ::recv(caller.socket.get(), reinterpret_cast<std::byte*>(&caller.said) + caller.heard,
               wanted - caller.heard, 0);
    if (got <= 0) return got == 0 || !must_retry();
    caller.heard += got;
    if (caller.said.hello.magic != kHelloMagic) return true;
    if (caller.heard == sizeof(Hello)) {
      caller.challenge.nonce = fresh_nonce();
      caller.tell(caller.challenge);
    }
    if (caller.heard < sizeof(caller.said)) return false;
    judge(caller);
    return true;
  }

  void accept_one(const Descriptor& listener, std::list<Caller>& callers) const {
    Caller caller;
    socklen_t size = sizeof(Address);
    caller.socket = Descriptor(
        accept4(listener.get(), &caller.address.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    const bool is_full = !caller.socket && errno == EMFILE;
    if (is_full && callers.empty()) throw_system("accept a rank", "Raise `ulimit -n`.");
    if (caller.socket) callers.push_back(std::move(caller));
    if (is_full || callers.size() > kMostUnprovenCallers + call_.ranks) callers.pop_front();
  }

  // All callers are heard at once, so that a silent stranger holds nobody up.
  void answer_later_ranks(const Descriptor& listener) {
    std::list<Caller> callers;
    for (int missing = call_.rank + 1; missing < call_.ranks;) {
      check_deadline(missing);
      std::vector<pollfd> entries = {{listener.get(), POLLIN, 0}};
      for (const Caller& caller : callers) entries.push_back({caller.socket.get(), POLLIN, 0});
      poll(entries.data(), entries.size(), kPollMs);
      std::size_t entry = 0;
      callers.remove_if(
          [&](Caller& caller) { return entries[++entry].revents != 0 && hear(caller); });
      if (entries.front().revents != 0) accept_one(listener, callers);
      while (missing < call_.ranks && sockets_[missing]) ++missing;
    }
  }

  CallInfo call_;
  Endpoint point_;
  std::chrono::milliseconds timeout_;
  Clock::time_point start_ = Clock::now();
  Secret secret_;
  Prover prover_;
  Hello hello_;
  std::string hint_;  // What may explain a timeout.
  Address root_{.v6 = {}};
  std::vector<Descriptor> sockets_;
  std::vector<Address> addresses_;
};

}  // namespace

std::vector<Descriptor> join_mesh(const Membership& membership, const Endpoint& meeting_point,
                                  std::chrono::milliseconds timeout) {
  if (membership.ranks == 1) return std::vector<Descriptor>(1);
  return Joiner(membership, meeting_point, timeout).join();
}

std::string address_for_other_hosts() {
  const char* const master = std::getenv("MASTER_ADDR");
  Address address{.v6 = {}};
  // Connecting a datagram socket sends nothing, to any port, but chooses the route.
  if (master == nullptr || names_loopback(master) || look_up(master, 1, address) != 0)
    return host_name();
  if (address.is_loopback()) return master;
  const Descriptor route(socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  socklen_t size = address.size();
  const bool has_route = ::connect(route.get(), &address.any, size) == 0 &&
                         getsockname(route.get(), &address.any, &size) == 0;
  return has_route ? address.host() : host_name();
}

}  // namespace weft::core::tcp
