#include "core/bootstrap/local_rendezvous.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <thread>

#include "core/runtime/interrupt.h"

namespace weft::core {
namespace {

using Clock = std::chrono::steady_clock;
constexpr int kPollMs = 50;  // How late an interrupt or the deadline is noticed.

// In order: the file from rank 0, a Hello to it, and its Verdict.
struct Hello {
  std::int32_t rank = 0;
  std::int32_t ranks = 0;
  std::uint64_t detail = 0;
};

struct Verdict {
  ErrorCode code = ErrorCode::kAborted;
  std::array<char, 508> problem{};  ///< Empty if all have arrived.
};

[[noreturn]] void fail_socket(const Rendezvous& rendezvous, const char* action) {
  throw call_error(
      rendezvous.call, ErrorCode::kSystem,
      fmt::format("cannot {} the socket where the ranks meet: {}.", action, std::strerror(errno)));
}

Descriptor open_socket(const Rendezvous& rendezvous) {
  Descriptor opened(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!opened) fail_socket(rendezvous, "open");
  return opened;
}

// `attach` is bind or connect.
template <typename Attach>
bool attach_to_job(const Rendezvous& rendezvous, const Descriptor& opened, Attach attach) {
  const std::string name = fmt::format("weft-{}-{:016x}", geteuid(), hash_text(rendezvous.job));
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], name.size());
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  return attach(opened.get(), reinterpret_cast<const sockaddr*>(&address), length) == 0;
}

bool is_same_user(const Descriptor& link) {
  ucred peer{};
  socklen_t length = sizeof(peer);
  return getsockopt(link.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
         peer.uid == geteuid();
}

// A message of one byte with room for a descriptor.
struct FileMessage {
  FileMessage() = default;
  FileMessage(const FileMessage&) = delete;
  FileMessage& operator=(const FileMessage&) = delete;
  ~FileMessage() = default;

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

bool send_file(const Descriptor& link, int file) {
  FileMessage message;
  cmsghdr* const rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof(file));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &file, sizeof(file));
  return sendmsg(link.get(), &message.header, MSG_NOSIGNAL) == 1;
}

Descriptor receive_file(const Descriptor& link) {
  FileMessage message;
  int file = -1;
  if (recvmsg(link.get(), &message.header, MSG_CMSG_CLOEXEC) == 1) {
    const cmsghdr* const rights = CMSG_FIRSTHDR(&message.header);
    if (rights != nullptr) std::memcpy(&file, CMSG_DATA(rights), sizeof(file));
  }
  return Descriptor(file);
}

double seconds_of(const Rendezvous& rendezvous) {
  return std::chrono::duration<double>(rendezvous.timeout).count();
}

class Host {
 public:
  Host(const Rendezvous& rendezvous, int file)
      : rendezvous_(rendezvous), file_(file), arrived_(rendezvous.call.ranks) {
    arrived_[0] = true;
  }

  void gather() {
    listener_ = open_socket(rendezvous_);
    if (!attach_to_job(rendezvous_, listener_, bind)) {
      if (errno != EADDRINUSE) fail_socket(rendezvous_, "bind");
      fail(ErrorCode::kMismatch,
           "another process is already rank 0 of this job. Give each job "
           "its own WEFT_JOB, and each process its own rank.");
    }
    if (listen(listener_.get(), SOMAXCONN) != 0) fail_socket(rendezvous_, "listen on");
    const auto deadline = Clock::now() + rendezvous_.timeout;
    while (!missing().empty()) {
      check_interrupt(rendezvous_.call);
      if (Clock::now() > deadline) {
        fail(ErrorCode::kTimeout,
             fmt::format("rank {} did not arrive within {:g} s. Check that all ranks start, on "
                         "this host and in the same job, or raise the timeout.",
                         fmt::join(missing(), ", rank "), seconds_of(rendezvous_)));
      }
      serve();
    }
  }

  void dismiss(const Verdict& verdict) {
    // Closed first, so that a rank on its way to the job's next communicator cannot end up here.
    listener_ = Descriptor();
    for (const Client& client : clients_) {
      send(client.link.get(), &verdict, sizeof(verdict), MSG_NOSIGNAL);
    }
  }

 private:
  struct Client {
    Descriptor link;
    int rank = -1;
  };

  [[noreturn]] void fail(ErrorCode code, const std::string& problem) const {
    throw call_error(rendezvous_.call, code, problem);
  }

  std::vector<int> missing() const {
    constexpr std::size_t kMostNamed = 8;  // The message must stay one line.
    std::vector<int> ranks;
    for (int rank = 0; rank < rendezvous_.call.ranks && ranks.size() < kMostNamed; ++rank) {
      if (!arrived_[rank]) ranks.push_back(rank);
    }
    return ranks;
  }

  void serve() {
    std::vector<pollfd> watched;
    for (const Client& client : clients_) watched.push_back({client.link.get(), POLLIN, 0});
    watched.push_back({listener_.get(), POLLIN, 0});
    poll(watched.data(), watched.size(), kPollMs);
    for (std::size_t index = 0; index < clients_.size(); ++index) {
      if (watched[index].revents != 0) hear(clients_[index]);
    }
    if (watched.back().revents == 0) return;
    Descriptor link(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!link && (errno == EMFILE || errno == ENFILE)) fail_socket(rendezvous_, "accept on");
    if (link && is_same_user(link) && send_file(link, file_)) clients_.push_back({std::move(link)});
  }

  void hear(Client& client) {
    Hello hello;
    if (recv(client.link.get(), &hello, sizeof(hello), 0) != sizeof(hello)) {
      client.link = Descriptor();
      if (client.rank < 0) return;
      fail(ErrorCode::kPeerFailed,
           fmt::format("rank {} died before all had arrived.", client.rank));
    }
    if (hello.ranks != rendezvous_.call.ranks || hello.detail != rendezvous_.call.detail) {
      fail(ErrorCode::kMismatch,
           fmt::format("rank {} of {} has another world size, other options or another version "
                       "of weft. All ranks must have the same.",
                       hello.rank, hello.ranks));
    }
    if (arrived_.at(hello.rank)) {
      fail(ErrorCode::kMismatch, fmt::format("two processes are rank {}. Give each job its own "
                                             "WEFT_JOB, and each process its own rank.",
                                             hello.rank));
    }
    arrived_[hello.rank] = true;
    client.rank = hello.rank;
  }

  const Rendezvous& rendezvous_;
  int file_;
  Descriptor listener_;
  std::vector<Client> clients_;
  std::vector<bool> arrived_;
};

Descriptor reach_host(const Rendezvous& rendezvous) {
  const auto deadline = Clock::now() + rendezvous.timeout;
  Descriptor link = open_socket(rendezvous);
  while (!attach_to_job(rendezvous, link, connect)) {
    if (errno != ECONNREFUSED && errno != EAGAIN) fail_socket(rendezvous, "connect to");
    check_interrupt(rendezvous.call);
    if (Clock::now() > deadline) {
      throw timeout_error(rendezvous.call, 0, seconds_of(rendezvous),
                          "it has not started on this host");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (!is_same_user(link)) {
    throw call_error(rendezvous.call, ErrorCode::kSystem,
                     "another user holds this job's socket. Set WEFT_JOB to another name.");
  }
  return link;
}

void wait_for_host(const Rendezvous& rendezvous, const Descriptor& link) {
  // Rank 0's deadline comes first, and it knows who is missing.
  const auto deadline = Clock::now() + rendezvous.timeout + std::chrono::seconds(1);
  pollfd watched{link.get(), POLLIN, 0};
  while (poll(&watched, 1, kPollMs) <= 0) {
    check_interrupt(rendezvous.call);
    if (Clock::now() > deadline)
      throw timeout_error(rendezvous.call, 0, seconds_of(rendezvous), "");
  }
}

}  // namespace

void host_meeting(const Rendezvous& rendezvous, int file) {
  if (rendezvous.call.ranks == 1) return;
  Host host(rendezvous, file);
  try {
    host.gather();
  } catch (const Error& error) {
    Verdict verdict{.code = error.code()};
    std::string_view(error.what()).copy(verdict.problem.data(), verdict.problem.size() - 1);
    host.dismiss(verdict);
    throw;
  }
  host.dismiss({});
}

void join_meeting(const Rendezvous& rendezvous, const std::function<void(Descriptor file)>& take) {
  const CallInfo& call = rendezvous.call;
  const auto host_gone = [&call] {
    return call_error(call, ErrorCode::kPeerFailed, "rank 0 failed before all had arrived.");
  };
  const Descriptor link = reach_host(rendezvous);
  wait_for_host(rendezvous, link);
  Descriptor file = receive_file(link);
  if (!file) throw host_gone();
  take(std::move(file));

  const Hello hello{call.rank, call.ranks, call.detail};
  send(link.get(), &hello, sizeof(hello), MSG_NOSIGNAL);
  wait_for_host(rendezvous, link);
  Verdict verdict;
  if (recv(link.get(), &verdict, sizeof(verdict), 0) != sizeof(verdict)) throw host_gone();
  if (verdict.problem[0] != '\0') throw Error(verdict.code, verdict.problem.data());
}

}  // namespace weft::core
