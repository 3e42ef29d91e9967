#include "core/backends/messages/wires/tcp/tcp_wire.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <sstream>

#include "core/backends/messages/message_backend.h"
#include "core/backends/messages/wires/tcp/mesh.h"

namespace weft::core::tcp {
namespace {

using Bytes = std::vector<std::byte>;

struct Envelope {
  std::int32_t tag = 0;
  std::uint32_t bytes = 0;
};

// Well above any packet.
constexpr std::uint32_t kLargestMessageBytes = 1U << 24U;
// With so much unclaimed from one rank, its sends wait. Only a call that needs that rank reads on.
constexpr std::size_t kBacklogBytes = std::size_t{32} << 20U;
// A rank that fails says why before it hangs up, and that is the better message.
constexpr std::chrono::milliseconds kLastWordsTime{100};

/// Whole messages to and from one rank, over a socket that never blocks.
class Link {
 public:
  explicit Link(Descriptor socket) : socket_(std::move(socket)) {}

  pollfd interest() const {
    return {socket_.get(), static_cast<short>(outbox_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
  }

  /// Returns the message's number.
  std::uint64_t post(int tag, const void* data, int bytes) {
    const Envelope envelope{tag, static_cast<std::uint32_t>(bytes)};
    Bytes& message = outbox_.emplace_back(sizeof(envelope) + bytes);
    std::memcpy(message.data(), &envelope, sizeof(envelope));
    std::memcpy(message.data() + sizeof(envelope), data, bytes);
    write();
    return posted_++;
  }

  bool has_sent(std::uint64_t number) const { return number < posted_ - outbox_.size(); }
  bool is_lost() const {
    return !socket_ && std::chrono::steady_clock::now() - lost_at_ > kLastWordsTime;
  }

  // A live host's kernel acknowledges data and probes at once, whatever its rank is doing.
  std::optional<bool> host_answers() const {
    tcp_info facts{};
    socklen_t size = sizeof(facts);
    if (getsockopt(socket_.get(), IPPROTO_TCP, TCP_INFO, &facts, &size) != 0) return std::nullopt;
    if (facts.tcpi_retransmits > 0 || facts.tcpi_probes > 0) return false;
    // With a full window, the last probe may be minutes old.
    return facts.tcpi_unacked == 0 && facts.tcpi_backoff == 0 ? std::optional(true) : std::nullopt;
  }

  std::optional<Bytes> take(int tag) {
    const auto found = inbox_.lower_bound(tag);
    if (found == inbox_.end() || found->first != tag) return std::nullopt;
    backlog_bytes_ -= weight_of(found->second);
    return std::move(inbox_.extract(found).mapped());
  }

  void write() {
    while (!outbox_.empty()) {
      const Bytes& message = outbox_.front();
      const ssize_t sent =
          ::send(socket_.get(), message.data() + written_, message.size() - written_, MSG_NOSIGNAL);
      if (sent < 0 && (errno == EAGAIN || errno == EINTR)) return;
      // What cannot be delivered is dropped: the loss shows when this rank waits for that one.
      written_ = sent < 0 ? message.size() : written_ + sent;
      if (written_ < message.size()) continue;
      outbox_.pop_front();
      written_ = 0;
    }
  }

  void read(bool is_awaited) {
    while (socket_ && (std::exchange(is_awaited, false) || backlog_bytes_ < kBacklogBytes)) {
      if (!body_) {
        if (!fill(&envelope_, sizeof(envelope_))) return;
        if (envelope_.bytes > kLargestMessageBytes) return hang_up();
        body_.emplace(envelope_.bytes);
      }
      if (!fill(body_->data(), body_->size())) return;
      backlog_bytes_ += weight_of(*body_);
      inbox_.emplace(envelope_.tag, std::move(*body_));
      body_.reset();
    }
  }

 private:
  static std::size_t weight_of(const Bytes& message) { return sizeof(Bytes) + message.size(); }

  bool fill(void* data, std::size_t bytes) {
    while (filled_ < bytes) {
      const ssize_t got =
          ::recv(socket_.get(), static_cast<std::byte*>(data) + filled_, bytes - filled_, 0);
      if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) hang_up();
      if (got <= 0) return false;
      filled_ += got;
    }
    filled_ = 0;
    return true;
  }

  void hang_up() {
    socket_ = Descriptor();
    outbox_.clear();
    lost_at_ = std::chrono::steady_clock::now();
  }

  Descriptor socket_;
  std::chrono::steady_clock::time_point lost_at_;
  std::deque<Bytes> outbox_;
  std::size_t written_ = 0;
  std::uint64_t posted_ = 0;
  Envelope envelope_;
  std::optional<Bytes> body_;
  std::size_t filled_ = 0;
  std::size_t backlog_bytes_ = 0;
  std::multimap<int, Bytes> inbox_;  // Equal tags stay in the order of arrival.
};

/// A receive takes its message when it is tested. Those for one rank and tag are tested in order.
class TcpWire final : public messages::Wire {
 public:
  TcpWire(int rank, std::vector<Descriptor> sockets) : rank_(rank) {
    for (Descriptor& socket : sockets) links_.emplace_back(std::move(socket));
  }

  int rank() const override { return rank_; }
  int ranks() const override { return static_cast<int>(links_.size()); }
  bool is_ready() override { return true; }
  int reserve_tags(int count) override { return next_tag_.fetch_add(count); }
  void note_failure() noexcept override {}

  std::optional<bool> host_answers(int rank) override {
    const std::lock_guard lock(mutex_);
    return links_[rank].host_answers();
  }

  Request send(const void* data, int bytes, int rank, int tag) override {
    const std::lock_guard lock(mutex_);
    return add({.rank = rank, .number = links_[rank].post(tag, data, bytes)});
  }

  Request receive(void* data, int capacity, int rank, int tag) override {
    const std::lock_guard lock(mutex_);
    return add({.rank = rank, .tag = tag, .data = data, .capacity = capacity});
  }

  bool test(Request request) override {
    const std::lock_guard lock(mutex_);
    auto entry = requests_.extract(request);  // A request that throws has ended too.
    if (finish(entry.mapped())) return true;
    make_progress(entry.mapped().rank);
    if (finish(entry.mapped())) return true;
    requests_.insert(std::move(entry));
    return false;
  }

  void abandon(Request request, bool /*is_receive*/,
               std::unique_ptr<std::byte[]> /*memory*/) noexcept override {
    const std::lock_guard lock(mutex_);
    requests_.erase(request);
  }

 private:
  struct Pending {
    int rank = 0;
    std::uint64_t number = 0;  ///< Of a send.
    int tag = 0;
    void* data = nullptr;  ///< Of a receive.
    int capacity = 0;
  };

  Request add(const Pending& pending) {
    requests_[++last_request_] = pending;
    return last_request_;
  }

  void make_progress(int awaited) {
    interests_.clear();
    for (const Link& link : links_) interests_.push_back(link.interest());
    if (poll(interests_.data(), interests_.size(), 0) <= 0) return;
    for (std::size_t peer = 0; peer < links_.size(); ++peer) {
      if (interests_[peer].revents == 0) continue;
      links_[peer].read(static_cast<int>(peer) == awaited);
      links_[peer].write();
    }
  }

  static bool deliver(Link& link, const Pending& pending) {
    const std::optional<Bytes> message = link.take(pending.tag);
    if (!message) return false;
    std::copy_n(message->data(), std::min<std::size_t>(message->size(), pending.capacity),
                static_cast<std::byte*>(pending.data));
    return true;
  }

  bool finish(const Pending& pending) {
    if (pending.rank == kAnyRank) {
      return std::any_of(links_.begin(), links_.end(),
                         [&pending](Link& link) { return deliver(link, pending); });
    }
    Link& link = links_[pending.rank];
    if (pending.data == nullptr) return link.has_sent(pending.number);
    if (deliver(link, pending)) return true;
    if (!link.is_lost()) return false;
    throw Error(ErrorCode::kPeerFailed,
                fmt::format("rank {} of the job lost its connection to rank {}, which has died or "
                            "left. That rank's output or exit status may say why.",
                            rank_, pending.rank));
  }

  int rank_;
  std::atomic<int> next_tag_ = 0;
  std::mutex mutex_;
  std::deque<Link> links_;
  std::vector<pollfd> interests_;
  std::map<Request, Pending> requests_;
  Request last_request_ = 0;
};

Connection connect_at(const Membership& membership, const Endpoint& point, const Options& options) {
  const auto wire =
      std::make_shared<TcpWire>(membership.rank, join_mesh(membership, point, options.timeout));
  return messages::connect_over(wire, "tcp", options);
}

}  // namespace

Connection connect(const Options& options) {
  const Membership membership = membership_of(options);
  return connect_at(membership, meeting_point(), options);
}

Connection connect(const Options& options, const StoreRendezvous& met) {
  Membership membership = membership_of(options);
  membership.job = met.name();
  Endpoint point;
  if (membership.rank == 0) {
    point.host = met.is_on_one_host() ? "127.0.0.1" : address_for_other_hosts();
    point.on_listening = [&](int port) { met.tell(fmt::format("{} {}", point.host, port)); };
  } else {
    std::istringstream(met.hear()) >> point.host >> point.port;
  }
  return connect_at(membership, point, options);
}

}  // namespace weft::core::tcp
