#include "profiler/analysis/figures/stalls.h"

#include <algorithm>

#include "profiler/analysis/args.h"

namespace weft::analysis {
namespace {

// How soon work must follow communication to count as released by it. Threads wake more slowly.
constexpr std::int64_t kDeviceReactionNs = 20'000;
constexpr std::int64_t kHostReactionNs = 500'000;

/// Or within this share of the communication's own time: a longer one leaves more to wind up.
constexpr double kReactionShare = 0.25;

std::int64_t reaction_ns(std::int64_t communication_ns) {
  return static_cast<std::int64_t>(kReactionShare * static_cast<double>(communication_ns));
}

}  // namespace

Stalls::Stalls(const RankView& view, const std::vector<bool>& computes) : view_(view) {
  const model::Events& events = view.events;
  const bool on_device = view.on_device();
  std::vector<Interval> host_waits;
  std::vector<EventId> stream_waits;
  for (EventId event = 0; event < events.size(); ++event) {
    const Work work = view.work[event];
    if (work == Work::kCommunication) {
      communication_ends_ns_.push_back(events.end_ns(event));
    } else if (work != Work::kNone) {
      if (work == Work::kCompute || computes[events.track[event]]) followers_.push_back(event);
    } else if (on_device && view.role_of(event).is(Tag::kHostSync)) {
      host_waits.push_back(view.time_of(event));
    } else if (view.role_of(event).is(Tag::kStreamWait)) {
      stream_waits.push_back(event);
    }
  }
  sort_outermost_first(events, followers_);
  std::sort(communication_ends_ns_.begin(), communication_ends_ns_.end());
  host_waits_ = IntervalSet(std::move(host_waits));
  read_stream_waits(stream_waits);
}

void Stalls::read_stream_waits(const std::vector<EventId>& waits) {
  const model::Events& events = view_.events;
  model::ArgsReader args(events.args);
  for (const EventId wait : waits) {
    const std::string_view stream = arg_text(args.at(wait), R"("wait_on_stream")");
    if (stream.empty() || events.link[wait] == model::kNoLink) continue;
    stream_waits_[{events.track[wait], std::string(stream)}].push_back(events.link[wait]);
  }
  for (auto& entry : stream_waits_) std::sort(entry.second.begin(), entry.second.end());
}

void Stalls::explain(ExposedPiece& piece) const {
  const model::Events& events = view_.events;
  // A window or another cause may have cut the piece short, but no compute starts within it.
  const auto next = std::partition_point(followers_.begin(), followers_.end(), [&](EventId event) {
    return events.start_ns[event] < piece.time.end_ns;
  });
  Reason reason;
  if (next == followers_.end()) {
    if (host_waited_for(piece.event)) reason = {Cause::kResultNeeded, true};
  } else {
    piece.other = *next;
    const EventId launch = view_.on_device() ? view_.launch_of(*next) : kNoEvent;
    reason = launch == kNoEvent ? by_timing(piece) : by_launch(piece, launch);
  }
  piece.cause = reason.cause;
  piece.is_observed = reason.is_observed;
}

Stalls::Reason Stalls::by_launch(const ExposedPiece& piece, EventId launch) const {
  const Interval launching = view_.time_of(launch);
  const bool comes_after = view_.time_of(piece.other).start_ns >= view_.time_of(piece.event).end_ns;
  if (comes_after && was_told_to_wait(piece)) return {Cause::kResultNeeded, true};
  // It was in its queue, and still did not start until some communication had ended.
  const std::optional<std::int64_t> released_ns = release_ns(piece);
  if (released_ns && launching.start_ns < *released_ns) return {Cause::kResultNeeded, false};
  if (comes_after && host_waited_for(piece.event)) return {Cause::kResultNeeded, true};
  if (launching.end_ns > piece.time.start_ns) return {Cause::kLateLaunch, true};
  return {};
}

Stalls::Reason Stalls::by_timing(const ExposedPiece& piece) const {
  const bool on_host = !view_.on_device();
  const std::optional<std::int64_t> released_ns = release_ns(piece);
  if (on_host && !released_ns && ends_just_after_waking(piece))
    return {Cause::kResultNeeded, false};
  // On the host, compute that resumes by itself was held up by nothing but its own thread.
  if (!released_ns) return {on_host ? Cause::kLateLaunch : Cause::kUnknown, false};
  const std::int64_t allowed_ns = std::max(on_host ? kHostReactionNs : kDeviceReactionNs,
                                           reaction_ns(view_.time_of(piece.event).length_ns()));
  const bool follows = view_.time_of(piece.other).start_ns - *released_ns <= allowed_ns;
  return {follows ? Cause::kResultNeeded : Cause::kUnknown, false};
}

// gloo's worker hands over the result before it closes its span, and may lose its core in between.
bool Stalls::ends_just_after_waking(const ExposedPiece& piece) const {
  const Interval communication = view_.time_of(piece.event);
  const std::int64_t woken_ns = view_.time_of(piece.other).start_ns;
  const std::int64_t stalled_ns =
      view_.activity().exposed.covered_ns({communication.start_ns, woken_ns});
  return communication.end_ns - woken_ns <= reaction_ns(stalled_ns);
}

// Correlation ids number the host's calls, so they tell what was asked for between two launches.
bool Stalls::was_told_to_wait(const ExposedPiece& piece) const {
  if (stream_waits_.empty()) return false;
  const model::Events& events = view_.events;
  const std::string& stream = view_.rank.tracks[events.track[piece.event]].thread_id;
  const auto found = stream_waits_.find({events.track[piece.other], stream});
  if (found == stream_waits_.end() || events.link[piece.event] == model::kNoLink) return false;
  const std::vector<std::int64_t>& waits = found->second;
  const auto wait = std::upper_bound(waits.begin(), waits.end(), events.link[piece.event]);
  return wait != waits.end() && *wait < events.link[piece.other];
}

bool Stalls::host_waited_for(EventId communication) const {
  const std::int64_t end_ns = view_.time_of(communication).end_ns;
  return host_waits_.covered_ns({end_ns - 1, end_ns}) > 0;
}

std::optional<std::int64_t> Stalls::release_ns(const ExposedPiece& piece) const {
  const auto after = std::upper_bound(communication_ends_ns_.begin(), communication_ends_ns_.end(),
                                      view_.time_of(piece.other).start_ns);
  if (after == communication_ends_ns_.begin() || after[-1] <= piece.time.start_ns) {
    return std::nullopt;
  }
  return after[-1];
}

}  // namespace weft::analysis
