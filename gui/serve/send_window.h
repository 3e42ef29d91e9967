#pragma once

#include <algorithm>
#include <chrono>
#include <deque>

namespace weft::serve {

/// How many messages may be under way to a page. A few, so that a long round trip does not limit
/// the frame rate; but fewer, down to one, while they wait behind each other, in a slow link or in
/// a slow browser. A frame is made only when there is room, so no stale one ever queues here.
class SendWindow {
 public:
  using Clock = std::chrono::steady_clock;

  bool has_room() const { return sent_.size() < size_; }
  void note_sent(Clock::time_point now) { sent_.push_back({now, sent_.size()}); }
  /// The page has the oldest one.
  void note_received(Clock::time_point now) {
    if (sent_.empty()) return;
    const Sent sent = sent_.front();
    const Clock::duration round_trip = now - sent.time;
    sent_.pop_front();
    quickest_ = std::min(quickest_, round_trip);
    // Messages now pass at one for each `spacing`. That many fill the round trip, with one more
    // being sent. A fraction counts from a third, so the link never idles for long.
    const Clock::duration spacing = round_trip / (sent.ahead + 1) + Clock::duration(1);
    const std::size_t filling = (quickest_ + 2 * spacing / 3) / spacing;
    size_ = std::min(filling + 1, kMostUnderWay);
  }

 private:
  /// Enough for 60 frames a second over a round trip of 66 ms.
  static constexpr std::size_t kMostUnderWay = 4;

  struct Sent {
    Clock::time_point time;
    std::size_t ahead;  ///< How many were under way already.
  };

  std::deque<Sent> sent_;
  Clock::duration quickest_ = Clock::duration::max();
  std::size_t size_ = kMostUnderWay;
};

}  // namespace weft::serve
