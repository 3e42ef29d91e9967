#include "core/backends/messages/fault_watcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "core/hang/rank_dump.h"
#include "core/runtime/interrupt.h"

namespace weft::core::messages {
namespace {

// A rank that is in a call answers within a round trip; one that is silent this long is not.
constexpr std::chrono::milliseconds kNoticeTimeout{500};
constexpr std::chrono::microseconds kNoticeSleep{200};  // Between polls for that answer.

const char* why_silent(std::optional<bool> host_answers) {
  if (!host_answers) return "it is in no call of this group, or its host cannot be reached";
  return *host_answers ? "it is in no call of this group"
                       : "its host does not answer: that host or the network is down";
}

}  // namespace

FaultWatcher::FaultWatcher(const Routes& routes)
    : routes_(routes), inbox_(*routes.wire, sizeof(Notice)) {
  inbox_.receive(Wire::kAnyRank, routes_.own().tag(Topic::kNotices));
}

void FaultWatcher::check(const CallInfo& call, int peer, Clock::duration waited) {
  listen(call, peer);
  RankDump::write_if_asked(waited, routes_.timeout);
  if (waited > routes_.timeout) throw blame(call, peer);
}

void FaultWatcher::fail(const Error& error) noexcept try {
  routes_.wire->note_failure();
  {
    const std::lock_guard lock(mutex_);
    if (failed_) return;
    failure_ = error;
    failed_ = true;
  }
  if (others_know_) return;
  Notice notice{.kind = Notice::Kind::kFailure, .code = error.code()};
  std::string_view(error.what()).copy(notice.message.data(), notice.message.size() - 1);
  for (int peer = 0; peer < routes_.ranks(); ++peer) {
    if (peer != routes_.rank) post(peer, notice);
  }
  // This may be the last chance that MPI gets to send them.
  const std::lock_guard lock(mutex_);
  const auto deadline = Clock::now() + kNoticeTimeout;
  for (Packet& packet : outbox_) {
    while (!packet.is_done() && Clock::now() < deadline) std::this_thread::sleep_for(kNoticeSleep);
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // MPI itself has failed, so the others must wait for their deadlines.
}

void FaultWatcher::post(int peer, Notice notice) {
  notice.sender = routes_.rank;
  const Address& address = routes_.members[peer];
  const std::lock_guard lock(mutex_);
  Packet& packet = outbox_.emplace_back(*routes_.wire, sizeof(notice));
  packet.write(notice);
  packet.send(sizeof(notice), address.wire_rank, address.tag(Topic::kNotices));
}

std::optional<FaultWatcher::Notice> FaultWatcher::listen(const CallInfo& call, int peer) {
  check_interrupt(call);
  if (failed_) throw call_error(call, failure_->code(), failure_->what());
  if (!inbox_.is_done()) return std::nullopt;
  const auto notice = inbox_.read<Notice>();
  inbox_.receive(Wire::kAnyRank, routes_.own().tag(Topic::kNotices));
  if (notice.kind == Notice::Kind::kAnswer) return notice;
  if (notice.kind == Notice::Kind::kQuestion) {
    post(notice.sender,
         {.kind = Notice::Kind::kAnswer, .call = CallHeader::of(call), .waits_for = peer});
    return std::nullopt;
  }
  others_know_ = true;
  const bool is_shared = notice.code == ErrorCode::kMismatch || notice.code == ErrorCode::kTimeout;
  throw call_error(call, is_shared ? notice.code : ErrorCode::kPeerFailed,
                   fmt::format("rank {} failed: {}", notice.sender, notice.message.data()));
}

std::optional<FaultWatcher::Notice> FaultWatcher::ask(const CallInfo& call, int peer, int whom) {
  post(whom, {.kind = Notice::Kind::kQuestion});
  for (const auto deadline = Clock::now() + kNoticeTimeout; Clock::now() < deadline;) {
    if (auto answer = listen(call, peer)) return answer;
    std::this_thread::sleep_for(kNoticeSleep);
  }
  return std::nullopt;
}

// The peer may itself be waiting. Only waiting ranks answer, so the chain leads to the one that is
// absent, or round in a circle.
Error FaultWatcher::blame(const CallInfo& call, int peer) {
  const double seconds = std::chrono::duration<double>(routes_.timeout).count();
  std::vector<bool> asked(routes_.ranks());
  asked[routes_.rank] = true;
  for (int suspect = peer;;) {
    asked[suspect] = true;
    const std::optional<Notice> answer = ask(call, peer, suspect);
    if (!answer) {
      const int wire_rank = routes_.members[suspect].wire_rank;
      return timeout_error(call, suspect, seconds,
                           why_silent(routes_.wire->host_answers(wire_rank)));
    }
    if (asked[answer->waits_for]) {
      return timeout_error(call, suspect, seconds,
                           fmt::format("it waits for rank {} in {}", answer->waits_for,
                                       describe(answer->call.call())));
    }
    suspect = answer->waits_for;
  }
}

}  // namespace weft::core::messages
