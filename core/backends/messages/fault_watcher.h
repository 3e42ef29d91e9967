#pragma once

#include <array>
#include <atomic>
#include <list>
#include <mutex>

#include "core/backends/messages/packet.h"
#include "core/backends/messages/routes.h"

namespace weft::core::messages {

using Clock = std::chrono::steady_clock;

/// Ends the waits that should end: it tells ranks of each other's failures, and at a deadline finds
/// the rank that holds the others up. It sends nothing while all is well.
class FaultWatcher {
 public:
  explicit FaultWatcher(const Routes& routes);

  /// Throws if a call that has waited this long for `peer` must end.
  void check(const CallInfo& call, int peer, Clock::duration waited);
  /// Any thread may call it.
  void fail(const Error& error) noexcept;

 private:
  struct Notice {
    enum class Kind : std::uint8_t { kQuestion, kAnswer, kFailure };

    Kind kind = Kind::kQuestion;
    int sender = 0;
    CallHeader call;  ///< An answer says in which call the sender waits, and for whom.
    int waits_for = 0;
    ErrorCode code = ErrorCode::kAborted;
    std::array<char, 640> message{};
  };

  void post(int peer, Notice notice);
  /// Answers questions and throws failures. Returns an answer, if one came.
  std::optional<Notice> listen(const CallInfo& call, int peer);
  std::optional<Notice> ask(const CallInfo& call, int peer, int whom);
  Error blame(const CallInfo& call, int peer);

  const Routes& routes_;
  Packet inbox_;
  std::mutex mutex_;
  std::list<Packet> outbox_;
  std::optional<Error> failure_;  // Set once, before failed_.
  std::atomic<bool> failed_ = false;
  std::atomic<bool> others_know_ = false;
};

}  // namespace weft::core::messages
