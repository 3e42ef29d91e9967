// Each rank tells rank 0 where it listens, and gets the list of all. It then calls the ranks before
// it, and answers those after it. Naming the job keeps out strays, but proves nothing.

#include "core/backends/tcp/mesh.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <cstring>
#include <list>
#include <thread>

#include "core/interrupt.h"

namespace weft::core::tcp {
namespace {

using Clock = std::chrono::steady_clock;
constexpr int kPollMs = 20;
// A rank speaks as soon as it has connected, so those that stay silent longest are strangers.
constexpr std::size_t kMostSilentCallers = 64;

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
};

struct Hello {
  std::uint64_t job = 0;
  std::int32_t rank = 0;
  std::int32_t ranks = 0;
  std::uint64_t port = 0;
};

/// A connection that has not yet said who it is.
struct Caller {
  Descriptor socket;
  Address address{};
  Hello hello;
  std::size_t heard = 0;
};

bool must_retry() { return errno == EAGAIN || errno == EINTR; }

class Joiner {
 public:
  Joiner(const Membership& membership, Endpoint point, std::chrono::milliseconds timeout)
      : call_{.op = Op::kConnect, .rank = membership.rank, .ranks = membership.ranks},
        point_(std::move(point)),
        timeout_(timeout),
        hello_{.job = hash_text("weft 1 " + membership.job),
               .rank = membership.rank,
               .ranks = membership.ranks},
        sockets_(membership.ranks),
        addresses_(membership.ranks) {
    resolve();
  }

  std::vector<Descriptor> join() {
    Descriptor listener = listen_on(call_.rank == 0 ? root_.port() : 0);
    if (call_.rank > 0) {
      dial(0, root_);
      expect_root();
      transfer(0, POLLIN, addresses_.data(), addresses_.size() * sizeof(Address));
    }
    for (int peer = 1; peer < call_.rank; ++peer) dial(peer, reachable(addresses_[peer]));
    answer_later_ranks(listener);
    // First, so that a rank that hurries on to its next communicator cannot reach this listener.
    listener = Descriptor();
    for (int peer = 1; peer < call_.ranks && call_.rank == 0; ++peer) {
      transfer(peer, POLLOUT, &hello_, sizeof(hello_));
      transfer(peer, POLLOUT, addresses_.data(), addresses_.size() * sizeof(Address));
    }
    const int on = 1;
    for (const Descriptor& socket : sockets_) {
      if (socket) setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    }
    return std::move(sockets_);
  }

 private:
  void resolve() {
    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int result =
        getaddrinfo(point_.host.c_str(), std::to_string(point_.port).c_str(), &hints, &found);
    if (result != 0) {
      throw call_error(call_, ErrorCode::kSystem,
                       fmt::format("cannot find the host '{}': {}. Check MASTER_ADDR.", point_.host,
                                   gai_strerror(result)));
    }
    // IPv4 if there is any, so that all hosts choose alike.
    const addrinfo* best = found;
    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
      if (entry->ai_family == AF_INET && best->ai_family != AF_INET) best = entry;
    }
    std::memcpy(&root_, best->ai_addr, std::min<std::size_t>(best->ai_addrlen, sizeof(root_)));
    freeaddrinfo(found);
  }

  // A host's own name often stands for loopback there, though other hosts must reach it.
  bool stays_on_this_host() const {
    const std::string& host = point_.host;
    return root_.is_loopback() &&
           (host == "localhost" || host == "::1" || host.starts_with("127."));
  }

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
    throw call_error(call_, ErrorCode::kTimeout,
                     fmt::format("nothing from rank {} after {:g} s. Check that all ranks start "
                                 "and can reach port {} of {}, or raise the timeout.",
                                 peer, std::chrono::duration<double>(timeout_).count(), point_.port,
                                 point_.host));
  }

  void await(int peer, short event) const {
    for (pollfd entry{sockets_[peer].get(), event, 0}; poll(&entry, 1, kPollMs) != 1;) {
      check_deadline(peer);
    }
  }

  void transfer(int peer, short event, void* data, std::size_t bytes) const {
    for (auto* next = static_cast<std::byte*>(data); bytes > 0;) {
      await(peer, event);
      const int socket = sockets_[peer].get();
      const ssize_t moved = event == POLLIN ? ::recv(socket, next, bytes, 0)
                                            : ::send(socket, next, bytes, MSG_NOSIGNAL);
      if (moved < 0 && must_retry()) continue;
      if (moved <= 0) {
        throw call_error(call_, ErrorCode::kPeerFailed,
                         fmt::format("rank {} hung up. It has failed, or another job uses port {} "
                                     "of {}: then set WEFT_PORT to a free one.",
                                     peer, point_.port, point_.host));
      }
      next += moved;
      bytes -= moved;
    }
  }

  bool try_dial(int peer, const Address& address) {
    sockets_[peer] = open_socket();
    const int socket = sockets_[peer].get();
    if (::connect(socket, &address.any, address.size()) != 0 && errno != EINPROGRESS) return false;
    await(peer, POLLOUT);
    int error = 0;
    socklen_t size = sizeof(error);
    return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 && error == 0;
  }

  void dial(int peer, const Address& address) {
    while (!try_dial(peer, address)) {
      check_deadline(peer);
      std::this_thread::sleep_for(std::chrono::milliseconds(kPollMs));
    }
    transfer(peer, POLLOUT, &hello_, sizeof(hello_));
  }

  // Or some other server's reply would be taken for the addresses to call.
  void expect_root() const {
    Hello root;
    transfer(0, POLLIN, &root, sizeof(root));
    if (root.job == hello_.job && root.rank == 0) return;
    throw call_error(call_, ErrorCode::kSystem,
                     fmt::format("another program answers on port {} of {}. Set WEFT_PORT to a "
                                 "free one.",
                                 point_.port, point_.host));
  }

  /// True once the caller has been taken in or turned away.
  bool hear(Caller& caller) {
    const ssize_t got =
        ::recv(caller.socket.get(), reinterpret_cast<std::byte*>(&caller.hello) + caller.heard,
               sizeof(Hello) - caller.heard, 0);
    if (got <= 0) return got == 0 || !must_retry();
    caller.heard += got;
    if (caller.heard < sizeof(Hello)) return false;
    const Hello& hello = caller.hello;
    if (hello.job != hello_.job) return true;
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
    return true;
  }

  // All callers are heard at once, so that a silent stranger holds nobody up.
  void answer_later_ranks(const Descriptor& listener) {
    std::list<Caller> callers;
    for (int missing = call_.rank + 1; missing < call_.ranks;) {
      check_deadline(missing);
      std::vector<pollfd> entries = {{listener.get(), POLLIN, 0}};
      for (const Caller& caller : callers) entries.push_back({caller.socket.get(), POLLIN, 0});
      poll(entries.data(), entries.size(), kPollMs);
      Caller caller;
      socklen_t size = sizeof(Address);
      caller.socket = Descriptor(
          accept4(listener.get(), &caller.address.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (!caller.socket && errno == EMFILE) throw_system("accept a rank", "Raise `ulimit -n`.");
      if (caller.socket) callers.push_back(std::move(caller));
      callers.remove_if([this](Caller& waiting) { return hear(waiting); });
      if (callers.size() > kMostSilentCallers + call_.ranks) callers.pop_front();
      while (missing < call_.ranks && sockets_[missing]) ++missing;
    }
  }

  Call call_;
  Endpoint point_;
  std::chrono::milliseconds timeout_;
  Clock::time_point start_ = Clock::now();
  Hello hello_;
  Address root_{.v6 = {}};
  std::vector<Descriptor> sockets_;
  std::vector<Address> addresses_;
};

}  // namespace

std::vector<Descriptor> join_mesh(const Membership& membership, const Endpoint& meeting_point,
                                  std::chrono::milliseconds timeout) {
  return Joiner(membership, meeting_point, timeout).join();
}

}  // namespace weft::core::tcp
